"""The look that all plots share, and the two ways to show one: in a notebook and in a report."""

import base64
import io

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_PALETTE = [*colormaps["tab20"](range(0, 20, 2)), *colormaps["tab20"](range(1, 20, 2))]
_GREY = np.array([0.45, 0.5, 0.55, 1])


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def colour(group: int | None) -> str:
    """The colour that stands for a group in every plot and table."""
    return "#" + bytes(round(255 * part) for part in (_GREY if group is None else _PALETTE[group % 20])[:3]).hex()


def new_axes(across: str, up: str, size: tuple[float, float] = (5.2, 3.7)) -> Axes:
    """An empty plot with these labels. `size` is in inches."""
    axes = NotebookFigure(size, layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def figure_of(axes: Axes) -> Figure:
    """The finished plot, as `plot` methods return it."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def as_url(axes: Axes) -> str:
    """The finished plot, for the `src` of an image."""
    image = io.BytesIO()
    figure_of(axes).savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
