"""Exact statistics, reductions, scans, sorts, GEMM and sparse products on any GPU, or on the CPU without one."""

from . import raster
from ._array import Array
from ._context import Context
from ._default import default_context, set_default_context
from ._native import VERSION as _VERSION
from ._native import Histogram, Segments, Summary, WeightedSummary
from ._oneline import array, histogram, median, nrm2, quantiles, stats, sum
from ._operand import MatMulOperand
from ._recording import Recording
from ._reductions import Mode
from ._reports import DeviceInfo, SelfTestCheck, SelfTestReport, TunedKernel, TuneReport
from ._sparse import SparseMatrix
from ._stream import SegmentedStream
from ._wgsl import WgslFunction, WgslReduction

__version__ = _VERSION
__all__ = [
    "Array",
    "Context",
    "DeviceInfo",
    "Histogram",
    "MatMulOperand",
    "Mode",
    "Recording",
    "SegmentedStream",
    "Segments",
    "SelfTestCheck",
    "SelfTestReport",
    "SparseMatrix",
    "Summary",
    "TuneReport",
    "TunedKernel",
    "WeightedSummary",
    "WgslFunction",
    "WgslReduction",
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
