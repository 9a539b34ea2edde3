"""Whole raster jobs on each device, on scenes that are made here."""

import array
import json
import random
import struct
import zlib
from pathlib import Path

from table import Row, jobs_of, markdown, milliseconds

from .runner import Runner

DEVICES = ("gpu", "cpu", "auto")
ROUNDS = 3
TILE = 512
# The scenes' sides, in tiles. The large one is about a Sentinel-2 scene.
LARGE, SMALL = 21, 2


def write_scene(path: Path, pixels: bytes, side: int, *, deflate: bool) -> None:
    """Writes a TIFF of two uint16 bands in which every tile holds `pixels`."""
    tile, count = zlib.compress(pixels, 1) if deflate else pixels, side * side
    lists = 8 + count * len(tile)
    short, long = 3, 4
    # Each is a tag, its type, its count, and its value or where that is.
    entries = [
        (256, long, 1, side * TILE),
        (257, long, 1, side * TILE),
        (258, short, 2, 16 | 16 << 16),
        (259, short, 1, 8 if deflate else 1),
        (262, short, 1, 1),
        (277, short, 1, 2),
        (322, long, 1, TILE),
        (323, long, 1, TILE),
        (324, long, count, lists),
        (325, long, count, lists + 4 * count),
        (338, short, 1, 0),
    ]
    with path.open("wb") as file:
        file.write(struct.pack("<2sHI", b"II", 42, lists + 8 * count))
        file.writelines([tile] * count)
        file.write(struct.pack(f"<{2 * count}I", *range(8, lists, len(tile)), *[len(tile)] * count))
        file.write(struct.pack("<H", len(entries)))
        file.write(b"".join(struct.pack("<HHII", *entry) for entry in entries) + bytes(4))


def make_jobs(folder: Path) -> dict[str, list[str]]:
    pixels = array.array("H", random.Random(1).choices(range(200, 4000), k=2 * TILE * TILE)).tobytes()
    packed, plain, small = (folder / f"{name}.tif" for name in ("deflate", "plain", "small"))
    write_scene(packed, pixels, LARGE, deflate=True)
    write_scene(plain, pixels, LARGE, deflate=False)
    write_scene(small, pixels, SMALL, deflate=True)

    def ndvi(scene: Path) -> list[str]:
        return ["-i", f"red={scene.name}:1", "-i", f"nir={scene.name}:2", "--expr", "ndvi"]

    return {
        "NDVI statistics, Deflate": ndvi(packed),
        "stats, uncompressed": [plain.name],
        "stats of a small file": [small.name],
        "pixels with NDVI >= 0.5, uncompressed": [*ndvi(plain), "--where", "ndvi >= 0.5"],
    }


def run_rasters(runner: Runner) -> None:
    """The devices take turns, and each job's first round comes before any second one."""
    jobs = make_jobs(runner.work)
    answers: dict[str, object] = {}
    failed: set[tuple[str, str]] = set()
    for turn in range(ROUNDS):
        for job, arguments in jobs.items():
            for device in (device for device in DEVICES if (job, device) not in failed):
                command = ["stats", *arguments, "--device", device, "--format", "json"]
                outcome = runner.ours("treefold", *command, limit=max(10, runner.left() / 2))
                if outcome.status is None and runner.left() <= 0:
                    if turn == 0:
                        runner.problems.append(f"Rasters: out of time from `{job}` on {device}")
                    return
                if not runner.check(f"{job} on {device}", outcome):
                    failed.add((job, device))
                    continue
                document = json.loads(outcome.stdout)
                agrees = answers.setdefault(job, document["results"]) == document["results"]
                row = {"job": job, "device": device, "seconds": outcome.seconds, "agrees": agrees}
                runner.keep("rasters.jsonl", [row | {"ran_on": document["device"], "results": document["results"]}])
                if not agrees:
                    failed.add((job, device))
                    runner.problems.append(f"{job}: the answer on {device} differs from the first")


def raster_table(rows: list[Row]) -> str:
    def cells(job: str) -> list[str]:
        runs = [row for row in rows if row["job"] == job]
        best = (min((run["seconds"] for run in runs if run["device"] == device), default=None) for device in DEVICES)
        same = "no" if not all(run["agrees"] for run in runs) else "yes" if len(runs) > 1 else ""
        return [job, *map(milliseconds, best), same]

    heads = ["Job", *(f"{device}, ms" for device in DEVICES), "Same answers"]
    table = markdown(heads, map(cells, jobs_of(rows)))
    return (
        f"Whole processes, on {LARGE * TILE:,}² pixels in two bands, or {SMALL * TILE:,}².\n\n{table}" if rows else ""
    )
