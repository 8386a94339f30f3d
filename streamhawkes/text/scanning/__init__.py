"""The kernels that find the words of a text."""
