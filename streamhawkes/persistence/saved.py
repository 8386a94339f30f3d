"""Objects whose state is a tree of named arrays."""

from typing import Any, ClassVar

import numpy as np

from streamhawkes.persistence.checkpoint import Tree


class Saved:
    """Turns the attributes named in `SAVED` into a tree and back. Their names are part of the saved format.

    An attribute is another `Saved`, a named tuple, a random generator, an array or a plain value. `restore` is called
    on a new object with the same settings, whose attributes tell which is which.
    """

    SAVED: ClassVar[tuple[str, ...]] = ()
    FILLING: ClassVar[tuple[str, ...]] = ()  # arrays of which only the first `_filled()` rows are in use

    def state(self) -> Tree:
        """A copy, which later learning leaves alone."""
        filled = {name: getattr(self, name)[: self._filled()].copy() for name in self.FILLING}
        return filled | {name: freeze(getattr(self, name)) for name in self.SAVED}

    def restore(self, tree: Tree) -> None:
        for name in self.SAVED:
            setattr(self, name, thaw(getattr(self, name), tree[name]))
        for name in self.FILLING:
            getattr(self, name)[: len(tree[name])] = tree[name]

    def _filled(self) -> int:
        return 0


def freeze(value: Any) -> Any:
    if isinstance(value, Saved):
        return value.state()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(value, "_asdict"):
        return {name: freeze(part) for name, part in value._asdict().items()}
    return value.copy() if isinstance(value, np.ndarray) else value


def thaw(like: Any, frozen: Any) -> Any:
    """The value that `freeze` was given, of the same kind as `like`."""
    if isinstance(like, Saved):
        like.restore(frozen)
        return like
    if isinstance(like, np.random.Generator):
        like.bit_generator.state = frozen
        return like
    if hasattr(like, "_asdict"):
        return like._make(thaw(part, frozen[name]) for name, part in like._asdict().items())
    return frozen.copy() if isinstance(frozen, np.ndarray) else frozen
