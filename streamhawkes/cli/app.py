"""Builds the command line from its modules, and turns what goes wrong into a line of text and an exit code."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from streamhawkes.cli.options.live import Demo, Send, Serve
from streamhawkes.cli.options.offline import Backtest, Fit, Replay, Simulate
from streamhawkes.cli.output.terminal import note
from streamhawkes.cli.startup import hasten, leave
from streamhawkes.errors import InputError

COMMANDS = {each.__name__.lower(): each for each in (Demo, Replay, Serve, Backtest, Fit, Simulate, Send)}


def main() -> None:
    # The matrices here are small, and OpenBLAS's idle threads spin on cores that reading and learning need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # as the JSON is, even in a pipe on Windows
    try:
        build(sys.argv[1:2])(prog_name="streamhawkes")
    except SystemExit as ending:
        if sys.argv[1:2] == ["replay"] and not ending.code:
            leave()
        raise
    except (InputError, OSError) as error:
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        note(f"error: {place}{getattr(error, 'strerror', None) or error}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the exit a search through all of numba for garbage


def build(wanted: Sequence[str] = ()) -> Any:
    """The `wanted` commands, or else all. Every option can also be set in the environment, as STREAMHAWKES_<OPTION>."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback(result_callback=_run)(_streamhawkes)
    for name in [name for name in COMMANDS if name in wanted] or COMMANDS:
        app.command(name)(COMMANDS[name])
    group: Any = typer.main.get_command(app)
    for command in group.commands.values():
        for option in command.params:
            if option.opts[0].startswith("--") and not option.envvar:
                option.envvar = "STREAMHAWKES_" + option.opts[0][2:].replace("-", "_").upper()
                option.show_envvar = False
                option.envvar_list_splitter = "\n"  # by default a space, which would cut `city=New York` in two
    return group


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("streamhawkes"))
        raise typer.Exit


def _streamhawkes(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """What is trending in a stream of events, how many events come next, and how sure that is.

    Any option can also come from the environment: STREAMHAWKES_MAX_TOPICS stands for --max-topics.
    """


def _run(options: object, **_: object) -> None:
    """Typer has made a command's options. The module of the same name does the work, and is loaded only now."""
    hasten()
    import_module(f"streamhawkes.cli.commands.{type(options).__name__.lower()}").run(options)
    sys.stdout.flush()  # so that a closed pipe shows itself here, where Typer ends quietly on it
