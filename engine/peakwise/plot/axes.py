"""What all pictures share: their axes, and the text on them."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

INK = "0.25"
_LONGEST_NAME = 48
_LETTERS_PER_INCH = 16
# Dollar signs in a column's name are no formula.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (8, 6), dpi: float = 150) -> Axes:
    if ax is None:
        ax = Figure(figsize=size, dpi=dpi, layout="constrained").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(_shortened(x), **_PLAIN)
    ax.set_ylabel(_shortened(y), **_PLAIN)


def add_notes(ax: Axes, notes: Iterable[str]) -> None:
    if text := "; ".join(notes):
        inches = ax.get_window_extent().width / ax.figure.dpi
        ax.annotate(
            textwrap.fill(text[0].upper() + text[1:], max(int(inches * _LETTERS_PER_INCH), 20)),
            (0.5, 0),
            (0, -4),
            xycoords=ax.xaxis.label,
            textcoords="offset points",
            ha="center",
            va="top",
            color="0.4",
            fontsize="small",
            **_PLAIN,
        )


def tag(ax: Axes, text: str, point: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    """Text that stays readable on top of points. The offset is in printer's points."""
    outline = withStroke(linewidth=2.5, foreground="white")
    style = {"color": "0.1", "path_effects": [outline], "zorder": 5, **_PLAIN, **style}
    ax.annotate(text, point, offset, textcoords="offset points", **style)


def mark_level(ax: Axes, y: float, text: str, *, at_right: bool = False) -> None:
    ax.axhline(y, color=INK, linestyle="--", linewidth=1)
    side = {"xycoords": ("axes fraction", "data"), "ha": "right" if at_right else "left"}
    tag(ax, text, (0.99 if at_right else 0.02, y), (0, 4), **side)


def scale_by_logarithm(ax: Axes, least: float) -> None:
    """Upwards. Below the power of ten under `least` the scale is linear, so that 0 is on it."""
    ax.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(least)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _shortened(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
