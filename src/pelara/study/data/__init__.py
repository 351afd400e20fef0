"""From a file, a URL or a generator to a `Dataset`."""
