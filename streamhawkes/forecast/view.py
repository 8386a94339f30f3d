"""Forecasts for a tracker's keys at one time. Reading changes nothing."""

from functools import cached_property

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.forecast.distribution import Distribution, Forecasts
from streamhawkes.forecast.features import blend_features, with_surges
from streamhawkes.forecast.inputs import DISTANCES, HORIZON, network_inputs
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.outputs import CORRECTED, MOST_CORRECTION
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading


class ForecastView:
    def __init__(self, view: TrackerView, learner: Learner) -> None:
        self._view = view
        self._learner = learner
        self._horizon = view.ahead(view.tracker.horizon)

    def mean(self, slots: Ints, keys: Reading, top: int | None = None) -> Floats:
        """The mean count in the next horizon, as `at` gives it, of the keys that may be among the `top`.

        Other keys, which are spared the network, get the blend's.
        """
        features = blend_features(self._view, keys, self._horizon)
        mean, _ = with_surges(keys, features.values, self._learner.blend.forecast(features))
        cut = np.partition(mean, -top)[-top] if top and top < len(mean) else 0
        near = np.flatnonzero(mean > max(cut / MOST_CORRECTION**2, CORRECTED))
        mean[near] = self._distribution(slots[near], keys.take(near)).mean[:, HORIZON]
        return mean

    def at(self, slots: Ints, seconds: Floats, levels: Floats, reach: float | None = None) -> Forecasts:
        """The counts from now until so many `seconds` later. `chance` is that a key's total reaches `reach`."""
        keys = self._view.read(slots)
        events = (np.nan if reach is None else reach) - keys.total
        return self._distribution(slots, keys).at(self._view.exposure(seconds)[keys.profile], levels, events)

    def _distribution(self, slots: Ints, keys: Reading) -> Distribution:
        features = blend_features(self._view, keys, self._horizon)
        mean, surging = with_surges(keys, features.values, self._learner.blend.forecast(features))
        exposure = self._exposure[keys.profile]
        inputs = network_inputs(self._view, slots, keys, features.values, mean, exposure)
        return self._learner.network.predict(inputs, mean, surging, keys.member >= 0, exposure)

    @cached_property
    def _exposure(self) -> Floats:
        return self._view.exposure(DISTANCES * self._view.tracker.horizon)
