"""Saved states: the file, objects as trees of arrays, and the migrations from older formats."""
