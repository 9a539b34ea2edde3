"""The operands of matrix products."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from ._base import Operand

TransposeMode: TypeAlias = Literal["none", "transpose", "conjugate_transpose"]


@dataclass(frozen=True, eq=False)
class MatMulOperand:
    """An array and where the matrices of a product lie in it.

    By itself an array gives a matrix by its last two axes, and a batch by those before them. With an `offset`, an `ld`
    or a `stride`, or with fewer than two axes, it is plain memory as in BLAS: element `(i, j)` of matrix `b` is element
    `offset + b * stride + i * ld + j` of the array, or `offset + b * stride + i + j * ld` if it is `column_major`.
    """

    array: Operand
    _: KW_ONLY
    transposed: bool = False
    column_major: bool = False
    offset: int | None = None
    ld: int | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        for name in ("offset", "ld", "stride"):
            if (elements := getattr(self, name)) is not None and elements < 0:
                raise ValueError(f"{name} is 0 or more, not {elements}")


def placed(operand: Operand | MatMulOperand) -> MatMulOperand:
    return operand if isinstance(operand, MatMulOperand) else MatMulOperand(operand)
