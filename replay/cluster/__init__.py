"""Measurements of the engine on Ray. docs/results.md holds their results."""
