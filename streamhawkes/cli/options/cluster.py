"""Which engine a command runs: the one in this process or, with `--ray`, the one on a cluster."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from streamhawkes.cluster.readers import Readers
    from streamhawkes.engine.base import BaseEngine
    from streamhawkes.persistence.checkpoint import Tree

SHARDS = 4


def _option(metavar: str, about: str, default: str | bool = False, **limits: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel="Cluster", **limits)


@dataclass(frozen=True)
class ClusterOptions:
    ray: Annotated[str | None, _option("ADDRESS", "Run on Ray: its head's HOST:PORT, or `local` to start one.")] = None
    shards: Annotated[
        int | None,
        _option("N", "Workers that share the items and terms.", f"the state's, else {SHARDS}", min=1, max=1024),
    ] = None
    readers: Annotated[
        int | None, _option("N", "Workers that share the files or partitions.", "one a shard", min=1, max=1024)
    ] = None

    def connect(self, stack: ExitStack, saved: "Tree | None" = None) -> "Readers | None":
        """Join the cluster, if there is one, unless a saved engine cannot continue this way."""
        if not self.ray:
            if self.shards or self.readers:
                raise InputError("--shards and --readers are for a cluster; add --ray ADDRESS, or --ray local")
            return None
        from streamhawkes.cluster.connection import connect

        shards = self._shards(saved)
        stack.enter_context(connect(self.ray))
        from streamhawkes.cluster.readers import Readers

        return Readers(self.readers or shards)

    def new_engine(self, settings: dict[str, Any]) -> "BaseEngine":
        if self.ray:
            from streamhawkes.cluster.engine import ClusterEngine

            return ClusterEngine(self._shards(None), **settings)
        from streamhawkes.engine.engine import Engine

        return Engine(**settings)

    def saved_engine(self, saved: "Tree", **changes: Any) -> "BaseEngine":
        if self.ray:
            from streamhawkes.cluster.engine import ClusterEngine

            return ClusterEngine.from_state(saved, **changes)
        from streamhawkes.engine.engine import Engine

        return Engine.from_state(saved, **changes)

    def _shards(self, saved: "Tree | None") -> int:
        if not saved:
            return self.shards or SHARDS
        from streamhawkes.cluster import shards_of

        if self.shards not in (None, learned := shards_of(saved)):
            raise InputError(
                f"this state was learned with --shards {learned}, not {self.shards}, and keys cannot move between "
                "shards; leave that option out to continue, or name a new --state"
            )
        return learned
