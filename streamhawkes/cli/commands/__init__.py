"""The work of each command: a function `run`, which takes the command's options."""
