#!/usr/bin/env python3
"""Writes the files beside it, for the codecs that the tests cannot encode themselves. It needs rasterio."""

from pathlib import Path

import numpy as np
import rasterio

FILES = {
    "lerc_big_endian": ("uint16", 300, {"compress": "lerc", "endianness": "big"}),
    "lerc_zstd_float": ("float32", 0.25, {"compress": "lerc_zstd"}),
    "lzma": ("int16", -300, {"compress": "lzma"}),
    "webp": ("uint8", 3, {"compress": "webp", "webp_lossless": True}),
    "jpeg_ycbcr": ("uint8", 3, {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 100}),
}
LAYOUT = {"width": 20, "height": 20, "count": 3, "tiled": True, "blockxsize": 16, "blockysize": 16}

band, y, x = np.ogrid[:3, :20, :20]
for name, (dtype, step, options) in FILES.items():
    values = (step * (x + 2 * y + 9 * band)).astype(dtype)
    if dtype == "float32":
        values[1, 1, 1] = np.nan
    with rasterio.open(Path(__file__).with_name(f"{name}.tif"), "w", dtype=dtype, **LAYOUT, **options) as out:
        out.write(values)
