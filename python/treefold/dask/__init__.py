"""Lazy, exact statistics of Dask arrays, Dask-backed DataArrays and lists of raster files.

Each call gives a `Delayed`. Each worker process computes on its own default context, and the workers of a machine take
its GPUs in turn, unless `treefold.set_default_context` there says otherwise. Only summaries travel, and they merge in a
tree.
"""

from ._statistics import histogram, quantiles, stats
from ._zonal import zonal

__all__ = ["histogram", "quantiles", "stats", "zonal"]
