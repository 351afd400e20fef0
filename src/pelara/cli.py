"""The `pelara` command: the workflow from the installed package, in any folder."""

import argparse
import sys
from importlib.metadata import version

from pelara.commands import compare, export, leaderboard, predict, run
from pelara.errors import InputError

# Each module has HELP, add_arguments(parser), and main(options), which returns the exit code.
# `options` holds those that were given. Numerical libraries load in `main`, so --help is quick.
COMMANDS = {
    "run": run,
    "compare": compare,
    "predict": predict,
    "leaderboard": leaderboard,
    "export": export,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="pelara", description="Compare predictors of classes, rankings and choices."
    )
    parser.add_argument("--version", action="version", version=version("pelara"))
    parsers = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        command.add_arguments(parsers.add_parser(name, help=command.HELP, description=command.HELP))
    arguments, unknown = parser.parse_known_args(argv)
    options = {key: value for key, value in vars(arguments).items() if value is not None}
    if "passed_on" in options:
        options["passed_on"] = unknown
    elif unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        sys.exit(COMMANDS[options.pop("command")].main(options))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted.")
