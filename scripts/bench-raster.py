#!/usr/bin/env python3
"""Times the treefold command beside GDAL and NumPy, as whole processes, and prints a Markdown table.

The scene folder holds s2.tif (two uint16 bands, red and near infrared), dem.tif (float32, compressed) and dem_raw.tif
(the same, not compressed). --make writes those that are missing. It needs NumPy, rasterio and GDAL's commands.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

NDVI = """
import sys, numpy as np, rasterio
with rasterio.open(sys.argv[1]) as scene:
    red, nir = scene.read(1), scene.read(2)
valid = (red != 0) & (nir != 0)
red, nir = red[valid].astype("float32"), nir[valid].astype("float32")
ndvi = (nir - red) / (nir + red)
print(ndvi.min(), ndvi.max(), ndvi.mean(dtype="float64"), ndvi.std(dtype="float64"))
"""
PERCENTILES = """
import sys, numpy as np, rasterio
with rasterio.open(sys.argv[1]) as dem:
    heights = dem.read(1)
    print(np.percentile(heights[heights != dem.nodata], [2, 50, 98]))
"""


@dataclass
class Case:
    ours: list[str]
    peer_name: str
    peer: list[str]


@dataclass
class Usage:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def cases(scene: Path, gdal: Path, out: Path) -> dict[str, Case]:
    s2, dem = str(scene / "s2.tif"), str(scene / "dem.tif")
    ndvi = ["-i", f"red={s2}:1", "-i", f"nir={s2}:2", "--expr", "ndvi"]
    found = {}
    for name in ("s2", "dem", "dem_raw"):
        path = str(scene / f"{name}.tif")
        found[name] = Case(["stats", path], "gdalinfo -stats", [str(gdal / "gdalinfo"), "-stats", path])
    found["ndvi"] = Case(["stats", *ndvi], "rasterio, NumPy", [sys.executable, "-c", NDVI, s2])
    found["percentiles"] = Case(
        ["stats", dem, "--percentiles", "2,50,98"], "rasterio, NumPy", [sys.executable, "-c", PERCENTILES, dem]
    )
    options = [f"--co={option}" for option in ("TILED=YES", "COMPRESS=DEFLATE", "PREDICTOR=3", "ZLEVEL=2")]
    formula = "--calc=(B.astype('float32') - A) / (B.astype('float32') + A)"
    inputs = ["-A", s2, "--A_band=1", "-B", s2, "--B_band=2"]
    found["calc"] = Case(
        ["calc", *ndvi, "-o", str(out), "--overwrite"],
        "gdal_calc",
        [str(gdal / "gdal_calc"), *inputs, formula, "--type=Float32", *options, "--overwrite", f"--outfile={out}"],
    )
    return found


def measure(command: list[str], threads: int) -> Usage:
    # Without PAM, GDAL neither stores its statistics nor reads stored ones.
    environment = os.environ | {"GDAL_NUM_THREADS": str(threads), "GDAL_PAM_ENABLED": "NO"}
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            sys.exit(f"{json.dumps(command)} failed:\n{log.read().decode()}")
    return Usage(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def typical(commands: list[list[str]], runs: int, threads: int) -> list[Usage]:
    """The median time and the peak memory of each command. They take turns, so that drift hits all alike."""
    rounds = [[measure(command, threads) for command in commands] for _ in range(runs)]
    return [
        Usage(statistics.median(run.seconds for run in usages), max(run.mebibytes for run in usages))
        for usages in zip(*rounds, strict=True)
    ]


def make_scene(scene: Path) -> None:
    """Smooth relief with noise on top, which compresses about as badly as real scenes do."""
    import numpy as np
    import rasterio

    files = {
        "s2.tif": (10980, {"count": 2, "dtype": "uint16", "nodata": 0, "compress": "deflate", "predictor": 2}),
        "dem.tif": (8192, {"count": 1, "dtype": "float32", "nodata": -9999, "compress": "deflate", "predictor": 3}),
        "dem_raw.tif": (8192, {"count": 1, "dtype": "float32", "nodata": -9999}),
    }
    scene.mkdir(parents=True, exist_ok=True)
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 0, 0, -10, 0)}
    tiles = {"tiled": True, "blockxsize": 512, "blockysize": 512}
    for name, (size, profile) in files.items():
        if (scene / name).exists():
            continue
        rng = np.random.default_rng(1)
        with rasterio.open(
            scene / name, "w", driver="GTiff", width=size, height=size, **grid, **tiles, **profile
        ) as out:
            noise = 14 if profile["dtype"] == "uint16" else 0.5
            for _, window in out.block_windows():
                y, x = np.ogrid[window.toslices()]
                relief = [1500 * band + 900 * np.sin(x / 70 + band) * np.cos(y / 110) for band in out.indexes]
                values = np.stack(relief) + rng.normal(0, noise, (out.count, window.height, window.width))
                out.write(values.astype(out.dtypes[0]), window=window)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the treefold command")
    parser.add_argument("scene", type=Path)
    parser.add_argument("--make", action="store_true", help="write the missing rasters and stop")
    parser.add_argument("--gdal", type=Path, default=Path(), help="the folder of GDAL's commands, unless on PATH")
    parser.add_argument("--only", nargs="+", help="of s2, dem, dem_raw, ndvi, percentiles and calc")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for GDAL")
    parser.add_argument("--gpu", action="store_true", help="time --device gpu too")
    args = parser.parse_args()
    if args.make:
        make_scene(args.scene)
        return

    columns = ["Job", "Peer", "Its time and memory", "treefold", "Times as fast"] + ["--device gpu"] * args.gpu
    print("| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases(args.scene, args.gdal, Path(folder) / "out.tif").items():
            if args.only and name not in args.only:
                continue
            command = [args.binary, *case.ours]
            commands = [case.peer, command] + [[*command, "--device", "gpu"]] * args.gpu
            peer, ours, *gpu = typical(commands, args.runs, args.threads)
            cells = [name, case.peer_name, peer, ours, f"{peer.seconds / ours.seconds:.1f}", *gpu]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
