"""The CHP paper's analyses of a fitted model."""
