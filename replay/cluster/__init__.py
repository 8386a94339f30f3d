"""Measurements of the engine on Ray. docs/cluster.md holds their results."""
