"""The `streamhawkes` command."""

from streamhawkes.cli.app import main

__all__ = ["main"]
