"""The one exception that means "the input is wrong", as opposed to a fault in pelara."""


class InputError(ValueError):
    """A mistake in a user's data, file or config. The message names the cause and the place."""
