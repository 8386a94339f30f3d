"""How objects show themselves in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape

import pyarrow as pa

MOST_ROWS = 10
LONGEST_CELL = 60  # characters


class Displayed(ABC):
    """`repr` is one line of facts. A notebook shows that line, and the first rows of some tables."""

    @abstractmethod
    def _facts(self) -> str:
        """Such as "12 items in 2 groups"."""

    def _previews(self) -> Mapping[str, pa.Table]:
        """Small tables by their captions, with only the columns that are worth a glance."""
        return {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._facts()}>"

    def _repr_html_(self) -> str:
        tables = "".join(_table(caption, table) for caption, table in self._previews().items() if len(table))
        heading = f"<p><b>{type(self).__name__}</b>: {escape(self._facts())}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{tables}</div>'  # so that $ stays a dollar sign


def _table(caption: str, table: pa.Table) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in table.column_names)
    rows = (
        "".join(f"<td>{escape(_cell(value))}</td>" for value in row.values())
        for row in table.slice(0, MOST_ROWS).to_pylist()
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption><tr>{head}</tr>{body}</table>"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    text = ", ".join(map(_cell, value)) if isinstance(value, list) else "" if value is None else str(value)
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 1] + "…"
