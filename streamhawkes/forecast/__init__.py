"""From a tracker's figures to forecasts, their intervals, and what is rising."""
