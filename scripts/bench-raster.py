#!/usr/bin/env python3
"""Times the treefold command beside GDAL and NumPy, as whole processes, and prints a Markdown table.

The scene folder holds s2.tif (two uint16 bands, red and near infrared), dem.tif (float32, compressed) and dem_raw.tif
(the same, not compressed), fields.geojson (polygons on s2), and dem again as tiles/ and tiles.vrt. --make writes those
that are missing. It needs NumPy, SciPy, OpenCV, rasterio, exactextract and GDAL's commands.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import struct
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
EXACTEXTRACT = """
import json, sys, exactextract
fields = json.load(open(sys.argv[2]))["features"]
exactextract.exact_extract(sys.argv[1], fields, ["mean"], strategy="raster-sequential")
"""
FILTER = """
import sys, rasterio
{imports}
with rasterio.open(sys.argv[1]) as source:
    x, profile = source.read(1), source.profile
x = {call}
profile.update(count=1, dtype=x.dtype, compress="deflate", zlevel=1, predictor=3 if x.dtype.kind == "f" else 2)
with rasterio.open(sys.argv[2], "w", **profile) as out:
    out.write(x, 1)
"""
RASTERS = ("s2", "dem", "dem_raw")
MOSAICS = ("mosaic", "vrt")
HEIGHT_TAG, TILE_OFFSETS_TAG, TILE_LENGTHS_TAG = 257, 324, 325
TILE_SIDE = 512
DEFLATE = ("COMPRESS=DEFLATE", "PREDICTOR=3", "ZLEVEL=1")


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


def cases(binary: str, scene: Path, gdal: Path, out: Path) -> dict[str, Case]:
    s2, dem = str(scene / "s2.tif"), str(scene / "dem.tif")
    ndvi = ["-i", f"red={s2}:1", "-i", f"nir={s2}:2", "--expr", "ndvi"]
    found = {}
    for name in RASTERS:
        path = str(scene / f"{name}.tif")
        found[name] = Case(["stats", path], "gdalinfo -stats", [str(gdal / "gdalinfo"), "-stats", path])
    found["ndvi"] = Case(["stats", *ndvi], "rasterio, NumPy", [sys.executable, "-c", NDVI, s2])
    found["percentiles"] = Case(
        ["stats", dem, "--percentiles", "2,50,98"], "rasterio, NumPy", [sys.executable, "-c", PERCENTILES, dem]
    )
    fields = str(scene / "fields.geojson")
    zonal = ["zonal", s2, "--zones", fields, "--stats", "mean", "--format", "csv"]
    peer = [str(gdal / "gdal"), "raster", "zonal-stats", s2, "--zones", fields, "--pixels", "fractional"]
    found["zonal"] = Case(zonal, "gdal raster zonal-stats", [*peer, "--stat", "mean", "-f", "CSV", "-o", "/vsistdout/"])
    found["exactextract"] = Case(zonal, "exactextract", [sys.executable, "-c", EXACTEXTRACT, s2, fields])
    tiles = ("TILED=YES", f"BLOCKXSIZE={TILE_SIDE}", f"BLOCKYSIZE={TILE_SIDE}")
    options = [f"--co={option}" for option in (*tiles, *DEFLATE)]
    formula = "--calc=(B.astype('float32') - A) / (B.astype('float32') + A)"
    inputs = ["-A", s2, "--A_band=1", "-B", s2, "--B_band=2"]
    found["calc"] = Case(
        ["calc", *ndvi, "-o", str(out), "--overwrite"],
        "gdal_calc",
        [str(gdal / "gdal_calc"), *inputs, formula, "--type=Float32", *options, "--overwrite", f"--outfile={out}"],
    )
    for name, path, codec in (("slope", dem, "deflate"), ("slope_raw", str(scene / "dem_raw.tif"), "none")):
        creation = [word for option in (*tiles, *DEFLATE * (codec == "deflate")) for word in ("-co", option)]
        ours = ["calc", "-i", f"d={path}", "--expr", "slope(d)", "--compress", codec, "-o", str(out), "--overwrite"]
        found[name] = Case(ours, "gdaldem", [str(gdal / "gdaldem"), "slope", path, str(out), *creation])
    # The peers take nodata for a value. OpenCV has no median of more than 5 x 5 for floats.
    scipy, opencv = ("rasterio, SciPy", "from scipy import ndimage"), ("rasterio, OpenCV", "import cv2")
    for name, expression, (peer_name, imports), call in (
        ("mean", "focal_mean(x, 5)", scipy, "ndimage.uniform_filter(x, 5)"),
        ("mean_opencv", "focal_mean(x, 5)", opencv, "cv2.blur(x, (5, 5))"),
        ("median", "focal_median(x, 7)", scipy, "ndimage.median_filter(x, 7)"),
        ("median5_opencv", "focal_median(x, 5)", opencv, "cv2.medianBlur(x, 5)"),
    ):
        ours = ["calc", "-i", f"x={dem}", "--expr", expression, "-o", str(out), "--overwrite"]
        script = FILTER.format(imports=imports, call=call)
        found[name] = Case(ours, peer_name, [sys.executable, "-c", script, dem, str(out)])
    cog = ["calc", "-i", f"d={dem}", "--expr", "d", "--cog", "--overviews", "average", "-o", str(out), "--overwrite"]
    alike = [
        word for it in ("COMPRESS=DEFLATE", "PREDICTOR=YES", "LEVEL=1", "RESAMPLING=AVERAGE") for word in ("-co", it)
    ]
    found["cog"] = Case(cog, "gdal_translate", [str(gdal / "gdal_translate"), "-of", "COG", *alike, dem, str(out)])
    picture = f"{out}.png"
    shrunk = ["-outsize", "1024", "0", "-r", "average", "-ot", "Byte", "-scale", "0", "3000"]
    found["preview"] = Case(
        ["info", dem, "--preview", picture, "--overwrite"],
        "gdal_translate",
        [str(gdal / "gdal_translate"), *shrunk, dem, picture],
    )
    for name, ours in (("mosaic", ["--mosaic", str(scene / "tiles/*.tif")]), ("vrt", [str(scene / "tiles.vrt")])):
        found[name] = Case(["stats", *ours], "the same pixels in one file", [binary, "stats", dem])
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
    if not (scene / "fields.geojson").exists():
        (scene / "fields.geojson").write_text(json.dumps(make_fields()))


def make_tiles(scene: Path, gdal: Path) -> None:
    """dem in 32 x 32 files."""
    import rasterio

    (scene / "tiles").mkdir()
    with rasterio.open(scene / "dem.tif") as dem:
        side = dem.width // 32
        for row, column in itertools.product(range(0, dem.height, side), range(0, dem.width, side)):
            window = rasterio.windows.Window(column, row, side, side)
            size = dict.fromkeys(("width", "height", "blockxsize", "blockysize"), side)
            profile = {**dem.profile, **size, "predictor": 3, "transform": dem.window_transform(window)}
            with rasterio.open(scene / f"tiles/{row:05}_{column:05}.tif", "w", **profile) as tile:
                tile.write(dem.read(window=window))
    tiles = sorted((scene / "tiles").iterdir())
    subprocess.run([gdal / "gdalbuildvrt", "-q", scene / "tiles.vrt", *tiles], check=True)


def make_fields() -> dict[str, object]:
    """5,000 ellipses of several sizes, in rows across s2."""

    def field(index: int) -> dict[str, object]:
        x, y, radius = 1540 * (index % 71 + 0.5), -1540 * (index // 71 + 0.5), 100 + index * 37 % 500
        angles = [step % 20 * math.tau / 20 for step in range(21)]
        ring = [[x + radius * math.cos(angle), y + 0.7 * radius * math.sin(angle)] for angle in angles]
        return {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
    return {"type": "FeatureCollection", "crs": crs, "features": [field(index) for index in range(5000)]}


def repeat_tiles(path: Path) -> None:
    """Makes a little-endian TIFF ten times as tall, by listing its tiles ten times."""
    with path.open("r+b") as file:

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(size)

        directory = int.from_bytes(read(4, 4), "little")
        for index in range(int.from_bytes(read(directory, 2), "little")):
            place = directory + 2 + 12 * index
            tag, kind, count, value = struct.unpack("<HHII", read(place, 12))
            if tag == HEIGHT_TAG:
                kind, value = 4, 9 * math.ceil(value / TILE_SIDE) * TILE_SIDE + value
            elif tag in (TILE_OFFSETS_TAG, TILE_LENGTHS_TAG):
                table = read(value, count * (2 if kind == 3 else 4))
                count, value = 10 * count, file.seek(0, os.SEEK_END)
                file.write(10 * table)
            file.seek(place)
            file.write(struct.pack("<HHII", tag, kind, count, value))


def make_tenfold(scene: Path, tenfold: Path) -> None:
    """The scene ten times as tall, with the same fields stretched over it."""
    tenfold.mkdir()
    for name in RASTERS:
        repeat_tiles(Path(shutil.copy(scene / f"{name}.tif", tenfold)))
    fields = json.loads((scene / "fields.geojson").read_text())
    geometries = [feature["geometry"] for feature in fields["features"]]
    nested = [[each["coordinates"]] if each["type"] == "Polygon" else each["coordinates"] for each in geometries]
    points = [point for polygons in nested for polygon in polygons for ring in polygon for point in ring]
    top = max(point[1] for point in points)
    for point in points:
        point[1] = top + 10 * (point[1] - top)
    (tenfold / "fields.geojson").write_text(json.dumps(fields))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the treefold command")
    parser.add_argument("scene", type=Path)
    parser.add_argument("--make", action="store_true", help="write the missing rasters and stop")
    parser.add_argument("--gdal", type=Path, default=Path(), help="the folder of GDAL's commands, unless on PATH")
    parser.add_argument("--only", nargs="+", choices=list(cases("", Path(), Path(), Path())), help="the jobs to time")
    parser.add_argument("--memory", help="treefold's budget, such as 256M")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for GDAL")
    parser.add_argument("--gpu", action="store_true", help="time --device gpu too")
    parser.add_argument("--tenfold", action="store_true", help="time ten times the pixels too, in SCENE/tenfold")
    args = parser.parse_args()
    if args.make:
        make_scene(args.scene)
        if not (args.scene / "tiles").exists():
            make_tiles(args.scene, args.gdal)
        return

    tenfold = args.scene / "tenfold"
    if args.tenfold and not tenfold.exists():
        make_tenfold(args.scene, tenfold)

    columns = ["Job", "Peer", "Its time and memory", "treefold", "Times as fast"]
    columns += ["Ten times the pixels"] * args.tenfold + ["--device gpu"] * args.gpu
    print("| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (
            cases(args.binary, scene, args.gdal, Path(folder) / "out.tif") for scene in (args.scene, tenfold)
        )
        for name, case in usual.items():
            if (args.only and name not in args.only) or (args.tenfold and name in MOSAICS):
                continue
            budget = ["--memory", args.memory] if args.memory else []
            command = [args.binary, *case.ours, *budget]
            commands = [case.peer, command]
            commands += [[args.binary, *large[name].ours, *budget]] * args.tenfold
            commands += [[*command, "--device", "gpu"]] * args.gpu
            peer, ours, *others = typical(commands, args.runs, args.threads)
            cells = [name, case.peer_name, peer, ours, f"{peer.seconds / ours.seconds:.1f}", *others]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
