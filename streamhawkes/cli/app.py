"""Builds the command line from its modules, and turns what goes wrong into a line of text and an exit code."""

import gc
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from streamhawkes.cli.output.terminal import note
from streamhawkes.cli.startup import leave
from streamhawkes.errors import InputError

COMMANDS = ("demo", "replay", "serve", "backtest", "fit", "simulate", "send")


def main() -> None:
    # The matrices here are small, and OpenBLAS's idle threads spin on cores that reading and learning need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build(sys.argv[1:2])(prog_name="streamhawkes")
    except SystemExit as ending:
        if sys.argv[1:2] == ["replay"] and not ending.code:
            leave()
        raise
    except (InputError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            note(f"error: {error.filename}: {error.strerror}")
        else:
            note(f"error: {getattr(error, 'strerror', None) or error}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the exit a search through all of numba for garbage


def build(wanted: Sequence[str] = ()) -> Any:
    """The `wanted` commands, or else all. Every option can also be set in the environment, as STREAMHAWKES_<OPTION>."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_streamhawkes)
    for name in [name for name in COMMANDS if name in wanted] or COMMANDS:
        app.command()(_with_groups(getattr(import_module(f"streamhawkes.cli.commands.{name}"), name)))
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


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, by showing Typer the dataclass's fields instead."""
    own = inspect.signature(command, eval_str=True).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    shown = [each for each in own if each.name not in groups]
    shown += [each for parameters in members.values() for each in parameters.values()]

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: group(**{key: given.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**given, **built)
        sys.stdout.flush()  # so that a closed pipe shows itself here, where Typer ends quietly on it

    run.__annotations__ = {each.name: each.annotation for each in shown}
    run.__dict__["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in shown])
    return run
