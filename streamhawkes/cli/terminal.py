"""Messages for the person at the terminal. They go to stderr, which leaves stdout to results."""

import re
import sys

# Control characters, line and paragraph separators, the marks that reverse text, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    r"""Users' text with anything that a terminal would act on spelled out.

    >>> print(inert("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    """Print one line, which may quote users' text."""
    print(inert(message), file=sys.stderr, flush=True)
