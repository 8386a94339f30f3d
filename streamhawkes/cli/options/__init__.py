"""Each command's options, as a dataclass. Nothing here imports numpy or Arrow, so `--help` answers at once."""

from typing import Any

import typer


def option(about: str, metavar: str | None = None, default: str | bool = True, *, panel: str = "", **more: Any) -> Any:
    """`default` is what the help says of it, where the value would not tell."""
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel=panel, **more)


def without_none(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
