"""Exact statistics, reductions, GEMM and sparse products on any GPU, or on the CPU without one."""

from . import raster
from ._array import Array
from ._context import Context, DeviceInfo, SelfTest, TunedKernel, default_context, set_default_context
from ._native import VERSION, Histogram, Summary
from ._oneline import array, histogram, median, nrm2, quantiles, stats, sum
from ._sparse import SparseMatrix

__version__ = VERSION
__all__ = [
    "Array",
    "Context",
    "DeviceInfo",
    "Histogram",
    "SelfTest",
    "SparseMatrix",
    "Summary",
    "TunedKernel",
    "array",
    "default_context",
    "histogram",
    "median",
    "nrm2",
    "quantiles",
    "raster",
    "set_default_context",
    "stats",
    "sum",
]
