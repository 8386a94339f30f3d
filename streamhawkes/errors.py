"""The error that users can put right themselves."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message says what is wrong, where, and what to do."""
