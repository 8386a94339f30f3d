"""Matplotlib figures, for the reports and for each `plot` method. Import it lazily, as matplotlib is slow to load."""
