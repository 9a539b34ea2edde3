"""Resizing, and sampling at given coordinates."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from . import _native
from ._base import ArrayBase, Operand
from ._host import plain

Edge: TypeAlias = Literal["constant", "clamp", "reflect", "mirror", "wrap"]
Method: TypeAlias = Literal["nearest", "bilinear", "cubic", "lanczos", "average", "mode", "sum"]


def lengths(name: str, given: Any) -> list[int]:
    """One length or several."""
    found = [operator.index(each) for each in (given if np.ndim(given) else [given])]
    if any(each < 0 for each in found):
        raise ValueError(f"{name} has no negative lengths, but is {given}")
    return found


def outside(edge: str | None, constant: float | None) -> tuple[str | None, float]:
    """The edge, which a constant implies, and the constant."""
    if constant is None:
        return edge, 0
    if edge not in (None, "constant"):
        raise ValueError(f"a constant is for the edge 'constant', not {edge!r}")
    return "constant", plain(constant)


class Resampling(ArrayBase):
    def resize(
        self,
        shape: int | Sequence[int],
        method: Method = "bilinear",
        *,
        edge: Edge | None = None,
        constant: float | None = None,
    ) -> Self:
        """A new array, whose last axis or two have the lengths in `shape`. It is a picture's resize, not NumPy's.

        Values lie at the centres of their cells, and shrinking widens the weights, as in GDAL and Pillow. What is
        masked is skipped, and so is what lies outside, unless there is an `edge` or a `constant` for it.
        "nearest" and "mode" keep the type, and the other methods give floats.
        """
        return self._wrap(_native.resize(self._values, lengths("a shape", shape), method, outside(edge, constant)))

    def sample(
        self,
        rows: Operand,
        columns: Operand,
        method: Method = "bilinear",
        *,
        edge: Edge | None = None,
        constant: float | None = None,
        cell: float | tuple[float, float] = 1,
    ) -> Self:
        """The values at some points of the last two axes, with the coordinates of `scipy.ndimage.map_coordinates`.

        Without an `edge` the result is masked where a point lies outside. `cell` is the height and width, in elements,
        that a point stands for: the box of "average", "sum" and "mode". All else is as for `resize`.
        """
        points = self.context._input(rows), self.context._input(columns)
        sides = np.broadcast_to(cell, 2).tolist()
        return self._wrap(_native.sample(self._values, points, method, outside(edge, constant), sides))
