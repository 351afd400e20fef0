"""The subcommands of `pelara`, one file each."""
