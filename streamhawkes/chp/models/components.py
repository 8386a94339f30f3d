"""A fitted model as independent components, sets of items that do not excite one another, each a `Process`.

CHP, MHP and constant rates are one component. HP has one for each item, which keeps its memory linear in the items.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.models.history import History
from streamhawkes.hawkes.likelihood import excitation_at
from streamhawkes.hawkes.process import Excitation, Process

_BY_ITEM = ("baseline", "weight", "membership", "own")


class Component(NamedTuple):
    """A process, and the part of a history that is its own."""

    process: Process
    time: Floats
    item: Ints  # rows of the process
    first: int  # the history's number for its first item
    event: Ints  # the history's numbers for its events

    def excitation(self, at: float) -> Excitation:
        return excitation_at(self.process, self.time, self.item, at)


class Components(NamedTuple):
    """The parameters of a model."""

    stacked: Process  # each array has one more axis in front: the component
    newcomer: Process  # of one item: what the priors expect of an item without events
    is_separate: bool  # whether each item is a component

    @classmethod
    def single(cls, process: Process, newcomer: Process) -> Self:
        return cls(Process(*(np.ascontiguousarray(array, float)[None] for array in process)), newcomer, False)

    def widened(self, newcomers: int) -> Self:
        """The same with some more items, of which nothing is known."""
        axis = int(not self.is_separate)
        arrays = self.stacked._asdict()
        for name in arrays if self.is_separate else _BY_ITEM:
            arrays[name] = np.append(arrays[name], getattr(self.newcomer, name)[None].repeat(newcomers, axis), axis)
        return self._replace(stacked=Process(**arrays))

    def over(self, history: History) -> Iterator[Component]:
        """Each component in the order of the items."""
        components, size = self.stacked.baseline.shape
        component = history.item // size
        order = np.argsort(component, kind="stable")
        stops = np.bincount(component, minlength=components).cumsum()
        for index, event in enumerate(np.split(order, stops[:-1])):
            process = Process(*(array[index] for array in self.stacked))
            yield Component(process, history.time[event], history.item[event] - index * size, index * size, event)
