"""Forecasts for a tracker's keys at one time. Reading changes nothing."""

from functools import cached_property

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.forecast.features import blend_features
from streamhawkes.forecast.inputs import DISTANCES, network_inputs
from streamhawkes.forecast.learner import Learner
from streamhawkes.tracking.features import Reading, TrackerView


class ForecastView:
    def __init__(self, view: TrackerView, learner: Learner) -> None:
        self._view = view
        self._learner = learner
        self._horizon = view.ahead(view.tracker.horizon)

    def mean(self, keys: Reading) -> Floats:
        """Each key's mean count in the next horizon, at a small part of the cost of `at`."""
        return self._learner.blend.forecast(blend_features(self._view, keys, self._horizon))

    def at(self, slots: Ints, seconds: Floats, levels: Floats, reach: float | None = None) -> Forecasts:
        """The counts from now until so many `seconds` later. `chance` is that a key's total reaches `reach`."""
        keys = self._view.read(slots)
        features = blend_features(self._view, keys, self._horizon)
        mean = self._learner.blend.forecast(features)
        exposure = self._exposure[keys.profile]
        inputs = network_inputs(self._view, slots, keys, features.values, mean, exposure)
        distribution = self._learner.network.predict(inputs, mean, exposure)
        wanted = self._view.exposure(seconds)[keys.profile]
        return distribution.at(wanted, levels, (np.nan if reach is None else reach) - keys.total)

    @cached_property
    def _exposure(self) -> Floats:
        return self._view.exposure(DISTANCES * self._view.tracker.horizon)
