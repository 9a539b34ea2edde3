"""The operands of matrix products."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._base import Operand
from ._host import plain

if TYPE_CHECKING:
    from . import _native
    from ._context import Context

TransposeMode: TypeAlias = Literal["none", "transpose", "conjugate_transpose"]

KINDRED_FACTORS = ({"int8", "uint8"}, {"float16", "bfloat16", "float32"})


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


def are_factors(left: str, right: str) -> bool:
    """Whether a product reads these types as they are, though they may differ or be narrow."""
    return any(left in kindred and right in kindred for kindred in KINDRED_FACTORS)


def steps(context: Context, scale: Any, bias: Any, activation: str | None) -> list[_native.Step]:
    """What a product's kernel does to each sum before it stores it."""
    found: list[_native.Step] = []
    for name, given in (("multiply", plain(scale)), ("add", plain(bias))):
        if given is not None:
            found.append((name, given if isinstance(given, int | float) else context._input(given)))
    return found if activation is None else [*found, (activation, None)]
