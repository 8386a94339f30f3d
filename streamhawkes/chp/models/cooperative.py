"""The cooperative Hawkes process of Matsutani, Kumano, Kimura, Saito, Ohara and Motoda (2018), as a batch model."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.analysis import analyses, tables
from streamhawkes.chp.em.soft import Estimate
from streamhawkes.chp.em.tied import HIGH_OVERLAP, covarying_groups, overlap_of
from streamhawkes.chp.em.ungrouped import Ungrouped, fit_any_time_scale, fit_constant
from streamhawkes.chp.em.warm_start import HASTY, QUICK, THOROUGH, Effort, find_groups, first_guess
from streamhawkes.chp.gibbs.sampler import Moves, run, start_from
from streamhawkes.chp.models.components import Components
from streamhawkes.chp.models.history import History
from streamhawkes.chp.models.model import BatchModel, Plots
from streamhawkes.chp.models.progress import Trace
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import posterior_mean
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.chp.selection.holdout import holdout_of
from streamhawkes.chp.settings import SamplerSettings
from streamhawkes.errors import InputError
from streamhawkes.hawkes.process import Process

_COLD_GROUPS = 10
_CURVES = 12  # the busiest groups' decays are plotted
_FEW_SWEEPS = 5  # a shorter run is meant to be quick, and so is its warm start
Kernel = tuple[Floats, Floats]  # the decays of own excitation, and their mix
NO_SCALES = np.zeros(0), np.zeros(0)  # the paper's models have no own excitation beside their groups


class CHP(BatchModel):
    """Items fall into groups, and an event excites each item by a weight and a decay that belong to its group.

    That is the paper's model. With `self_excitation=True` each item also excites itself, as in the engine.

    >>> time = np.sort(np.random.default_rng(0).uniform(0, 1e6, 300))
    >>> events = {"time": np.r_[time, time + 5], "item": ["question"] * 300 + ["answer"] * 300}
    >>> CHP(sweeps=20).fit(events).influence_network(least=250).select(["source", "target"]).to_pylist()
    [{'source': 'question', 'target': 'answer'}]
    """

    _MAY_EXCITE_ITSELF = True

    @classmethod
    def from_process(
        cls,
        keys: Sequence[str] | pa.Array,
        time: Floats,
        item: Ints,
        process: Process,
        titles: Sequence[str | None] | pa.Array | None = None,
    ) -> Self:
        """A model with these parameters, as if fitted to these events. `time` is sorted, and `item` indexes `keys`."""
        _check(process, len(keys), time, item)
        time = np.asarray(time, float)
        start = float(time[0])
        names, labels = (
            pa.array(each, pa.string()) for each in (keys, [None] * len(keys) if titles is None else titles)
        )
        history = History(names, labels, time - start, np.array(item, np.int64), start, float(time[-1]))
        none = np.zeros((1, len(process.decay)))
        newcomer = process._replace(
            baseline=process.baseline.min(keepdims=True),
            weight=none,
            membership=none,
            own=process.own.mean(keepdims=True),
        )
        model = cls(self_excitation=len(process.own_decay) > 0)
        model._fit = Components.single(process, newcomer), history
        return model

    def plots(self) -> Plots:
        from streamhawkes.plots import analyses as draw

        if not len(self.groups):
            return super().plots()
        busiest = sorted(tables.top(self.groups, "count", _CURVES)["key"].to_pylist())
        return {
            "group_influence": lambda: draw.group_influence(self.group_influence),
            "decay_curves": lambda: draw.decay_curves(self.decay_curves, busiest),
            "group_certainty": lambda: draw.group_certainty(self.group_certainty()),
            "sensitivity": lambda: draw.spread_against_sensitivity(self.items),
        } | super().plots()

    @property
    def process(self) -> Process:
        """The parameters, as arrays whose rows are those of `items`."""
        return Process(*(array[0] for array in self._fitted[0].stacked))

    @property
    def items(self) -> pa.Table:
        return tables.items(*self._fitted, tables.likeliest_group(self.process))

    @property
    def groups(self) -> pa.Table:
        return tables.groups(self.process, self._fitted[1])

    @property
    def memberships(self) -> pa.Table:
        """θ: the `probability` that the item `key` is in `group`, where it is not 0."""
        return tables.memberships(self.process, self._fitted[1])

    def group_certainty(self) -> pa.Table:
        """The `probability` that the item `key` is in its listed `group`, for a sample of up to 1,000 items.

        Unlike θ, it allows for the doubt about each event's parent.
        """
        return tables.group_certainty(self.process, self._fitted[1])

    @property
    def group_influence(self) -> Floats:
        """R: how strongly each group (columns) excites the items of each group (rows), the strongest being 1."""
        return analyses.group_influence(self.process)

    @property
    def decay_curves(self) -> pa.Table:
        """The share of an event's effect that is `left` after `delay_seconds`, for each `group`."""
        decay = self.process.decay
        delay = np.geomspace(0.02 / decay.max(), 5 / decay.min(), 100) if len(decay) else decay
        return tables.decay_curves(self.process, delay)

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Components:
        if self.settings.self_excitation and observed.time[-1] > observed.time[0]:
            observed, ungrouped, own_decay, own_mix = fit_any_time_scale(observed)
            own_kernel = own_decay, own_mix
        else:
            ungrouped = fit_constant(observed)
            own_kernel = NO_SCALES
        items = len(observed.counts)
        decay = clustering_of(observed, ungrouped, 1 / observed.span).strongest
        if self.settings.warm_start:
            effort = HASTY if trace.sweeps < _FEW_SWEEPS else THOROUGH
            start = _warm_start(observed, ungrouped, own_kernel, decay, effort, rng)
        else:
            groups = min(_COLD_GROUPS, items)
            start = first_guess(observed, ungrouped, np.eye(groups)[rng.permutation(items) % groups], decay)
        return sample_components(observed, start, own_kernel, True, self.settings, rng, trace)


def _warm_start(
    observed: Observed, ungrouped: Ungrouped, own_kernel: Kernel, decay: float, effort: Effort, rng: np.random.Generator
) -> Estimate:
    """The groups that EM finds or, where cascades overlap, those of the covariance if they predict better."""
    slowest = 1 / observed.span
    holdout = holdout_of(observed, ungrouped, *own_kernel) if overlap_of(observed, decay) > HIGH_OVERLAP else None
    if holdout and (tied := covarying_groups(holdout.early, holdout.ungrouped, slowest, rng)):
        _, best = holdout.best_of([find_groups(holdout.early, holdout.ungrouped, decay, slowest, QUICK, rng), tied])
        if best is tied:
            return covarying_groups(observed, ungrouped, slowest, rng) or tied
    return find_groups(observed, ungrouped, decay, slowest, effort, rng)


def sample_components(
    observed: Observed,
    start: Estimate,
    own_kernel: Kernel,
    regroup: bool,
    settings: SamplerSettings,
    rng: np.random.Generator,
    trace: Trace,
) -> Components:
    """Run the sampler from `start`, and keep its means."""
    sample = start_from(observed, start, 1 / observed.span)
    moves = Moves(regroup, tuple(settings.priors))
    sample = sample._replace(chain=sample.chain._replace(priors=settings.over(sample.chain.priors)))
    estimate, priors, exposure = run(observed, sample, moves, trace.burn_in, trace.sweeps, rng, trace.add)
    process = estimate.process(*own_kernel)
    none = np.zeros((1, len(exposure)))
    offspring = posterior_mean(priors.offspring, none, exposure, 1 / (observed.counts.mean() + 1))
    has_own = len(process.own_decay) > 0
    newcomer = process._replace(
        baseline=posterior_mean(priors.baseline, np.zeros(1), observed.span),
        weight=offspring * process.decay,
        membership=process.membership.mean(0, keepdims=True),
        own=np.full(1, has_own * priors.own.shape / priors.own.rate),
    )
    return Components.single(process._replace(own=has_own * process.own), newcomer)


def _check(process: Process, items: int, time: Floats, item: Ints) -> None:
    groups = len(process.decay)
    scales = len(process.own_decay)
    shapes = (items,), (items, groups), (groups,), (items, groups), (items,), (scales,), (scales,)
    for (name, array), shape in zip(process._asdict().items(), shapes, strict=True):
        is_rate = name in ("baseline", "decay", "own_decay")
        if array.shape != shape or not np.all(np.isfinite(array) & (array > 0 if is_rate else array >= 0)):
            least = "positive" if is_rate else "0 or more"
            raise InputError(f"the process's {name} must have the shape {shape}, and be finite and {least}")
    if (
        not 0 < len(time) == len(item)
        or not np.all(np.diff(time) >= 0)
        or not 0 <= np.min(item) <= np.max(item) < items
    ):
        raise InputError("give one event or more, with times in order and items that are positions in `keys`")
