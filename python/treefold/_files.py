"""Looking into files, and writing them."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
import numpy.typing as npt

from . import _native
from ._context import Context
from ._default import default_context
from ._host import Number, plain
from ._input import is_path
from ._raster import warn
from ._selection import SourceOptions, each_raster, select
from ._zonal import Record


def info(
    path: str | os.PathLike[str],
    *,
    preview: str | os.PathLike[str] | None = None,
    rgb: Sequence[int] | None = None,
    band: int | None = None,
    overwrite: bool = False,
    context: Context | None = None,
    threads: int | None = None,
) -> Record:
    """What `treefold info` prints of a GeoTIFF, by path or URL, or of a file of zones.

    `preview` names a PNG file to write, of the three bands `rgb` or of one `band` in grey.
    """
    if not is_path(path):
        raise TypeError(f"info takes a path or a URL, not {type(path).__name__}")
    bands = [operator.index(each) for each in (*(() if rgb is None else rgb), *(() if band is None else [band]))]
    if (bands and preview is None) or min(bands, default=1) < 1 or (rgb is not None and {len(rgb), len(bands)} != {3}):
        raise ValueError("a preview takes three bands as rgb, or one band; they count from 1")
    name = _native.Raster.name_of(path)
    if preview is None and (layers := _native.vector_info(path)) is not None:
        return {"path": name, "layers": layers}
    raster = _native.Raster.of_file(path, None)
    warn(raster.warnings())
    record = _native.raster_info(raster)
    if preview is not None:
        _native.raster_preview((context or default_context())._native, raster, bands, preview, overwrite, threads)
    return record


def calc(
    raster: Any,
    output: str | os.PathLike[str],
    *,
    dtype: npt.DTypeLike | None = None,
    output_nodata: Number | None = None,
    compress: Literal["deflate", "zstd", "none"] = "deflate",
    cog: bool = False,
    overviews: Literal["average", "nearest", "mode"] | None = None,
    overwrite: bool = False,
    bigtiff: bool = False,
    context: Context | None = None,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> Record:
    """Writes a GeoTIFF as `treefold calc` does, with a band for each record that `stats` would give.

    The result has the file's path, type, size and nodata value, and the count of values that it has `altered`.
    """
    sources, messages = [], []
    for each in each_raster(raster, options):
        # The box is cut on the grid where all layers meet.
        found, _, said = dataclasses.replace(select(each, options, placed=True), bbox=None).open()
        sources += [layers.source for layers in found]
        messages += said
    storing = {
        "dtype": None if dtype is None else np.dtype(dtype).name,
        "output_nodata": None if output_nodata is None else plain(output_nodata),
        "compress": compress,
        "cog": bool(cog),
        "overviews": overviews,
        "overwrite": bool(overwrite),
        "bigtiff": bool(bigtiff),
    }
    native = (context or default_context())._native
    record, said = _native.raster_calc(native, sources, options.get("bbox"), output, storing, threads)
    if record["altered"]:
        said.append(
            f"{record['path']}: {record['altered']} of its values did not fit {record['dtype']}, or came out as "
            "nodata; another dtype or output_nodata keeps them"
        )
    warn([*messages, *said])
    return record
