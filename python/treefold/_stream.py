"""Statistics by segments of data that comes in pieces."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._base import Operand

if TYPE_CHECKING:
    from ._context import Context


class SegmentedStream:
    """Made by `Context.segmented_stream`. It holds no piece after `push`, and ends if that is interrupted."""

    def __init__(self, context: Context, native: _native.SegmentedStream) -> None:
        self._context = context
        self._native = native

    def push(self, piece: Operand, *, mask: Operand | None = None) -> None:
        """Adds the next elements, in row-major order. They have the stream's type, and may be masked."""
        array = self._context.array(piece, copy=False)
        self._native.push(array._counted(None, mask)._values)

    def finish(self) -> list[_native.WeightedSummary]:
        """The statistics of each segment. The stream ends."""
        return self._native.finish()
