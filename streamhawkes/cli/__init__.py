"""The `streamhawkes` command. Each subcommand is a module here, with a function of the module's name."""

from streamhawkes.cli.app import main

__all__ = ["main"]
