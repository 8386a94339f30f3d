"""Which engine a command runs: the one in this process or, with `--ray`, the one on a cluster."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from streamhawkes.cli.options import option
from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from streamhawkes.cluster.readers import Readers
    from streamhawkes.engine.base import BaseEngine
    from streamhawkes.persistence.checkpoint import Tree

SHARDS = 4
_cluster = partial(option, panel="Cluster")
_count = partial(_cluster, min=1, max=1024)


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    ray: Annotated[str | None, _cluster("Run on Ray: its head's HOST:PORT, or `local` to start one.", "ADDRESS")] = None
    shards: Annotated[
        int | None, _count("Workers that share the items and terms.", "N", f"the state's, else {SHARDS}")
    ] = None
    readers: Annotated[int | None, _count("Workers that share the files or partitions.", "N", "one a shard")] = None

    def connect(self, stack: ExitStack, saved: "Tree | None" = None) -> "Readers | None":
        """Join the cluster, if there is one, unless a saved engine cannot continue this way."""
        if not self.ray:
            if self.shards or self.readers:
                raise InputError("--shards and --readers are for a cluster; add --ray ADDRESS, or --ray local")
            return None
        from streamhawkes.cluster import shards_of
        from streamhawkes.cluster.connection import connect

        shards = shards_of(saved) if saved else self.shards or SHARDS
        if self.shards not in (None, shards):
            raise InputError(
                f"this state was learned with --shards {shards}, not {self.shards}, and keys cannot move between "
                "shards; leave that option out to continue, or name a new --state"
            )
        stack.enter_context(connect(self.ray))
        from streamhawkes.cluster.readers import Readers

        return Readers(self.readers or shards)

    def engine(self, settings: dict[str, Any], saved: "Tree | None" = None) -> "BaseEngine":
        if self.ray:
            from streamhawkes.cluster.engine import ClusterEngine

            shards = self.shards or SHARDS
            return ClusterEngine.from_state(saved, **settings) if saved else ClusterEngine(shards, **settings)
        from streamhawkes.engine.engine import Engine

        return Engine.from_state(saved, **settings) if saved else Engine(**settings)
