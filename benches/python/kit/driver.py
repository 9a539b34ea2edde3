"""Reaching the GPU of a headless machine, which often has a driver but not the loaders, or not in their usual place."""

import ctypes
import json
import os
from collections.abc import Iterator
from pathlib import Path

from table import Row

from .runner import Runner

# Where containers mount NVIDIA's driver.
NVIDIA = Path("/usr/local/nvidia")


def missing_loaders(runner: Runner) -> Path:
    """A folder of those of the kit's libraries that the machine lacks. Its own suit its driver better."""
    folder = runner.work / "lib"
    folder.mkdir()
    for library in sorted((runner.programs / "lib").iterdir()):
        try:
            ctypes.CDLL(library.name)
        except OSError:
            (folder / library.name).symlink_to(library)
    runner.log(f"The kit's own libraries: {sorted(os.listdir(folder))}\n")
    return folder


def environments(runner: Runner) -> Iterator[dict[str, str]]:
    """The settings to try, from the least to the most intrusive."""
    folders = [os.environ.get("LD_LIBRARY_PATH"), NVIDIA / "lib64", missing_loaders(runner)]
    loaders = {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}
    yield loaders

    def named(vulkan: Path, egl: Path) -> dict[str, str]:
        return loaders | {"VK_DRIVER_FILES": str(vulkan), "__EGL_VENDOR_LIBRARY_FILENAMES": str(egl)}

    yield named(NVIDIA / "share/vulkan/icd.d/nvidia_icd.json", NVIDIA / "share/glvnd/egl_vendor.d/10_nvidia.json")
    # A driver that came without its manifests. Its EGL library serves Vulkan too, and needs no X11.
    manifest = runner.work / "nvidia.json"
    library = {"library_path": "libEGL_nvidia.so.0", "api_version": "1.3.0"}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": library}))
    yield named(manifest, manifest)


def merit(adapter: Row) -> tuple[bool, bool]:
    return not adapter["software"], adapter["backend"] == "vulkan"


def find_gpu(runner: Runner) -> None:
    """Keeps the first environment that shows a hardware GPU on Vulkan, or else the one with the best adapter."""
    best, chosen = None, None
    for environment in environments(runner):
        # If listing fails or hangs, the later parts still try.
        chosen = chosen or environment
        runner.log(f"\nTrying {environment}\n")
        command = [str(runner.programs / "treefold"), "devices", "--format", "json"]
        outcome = runner.run(command, runner.environment | environment | {"VK_LOADER_DEBUG": "error,warn"}, limit=15)
        for adapter in json.loads(outcome.stdout)["devices"] if outcome.status == 0 else []:
            if adapter["kind"] == "gpu" and (best is None or merit(adapter) > merit(best)):
                best, chosen = adapter, environment
        if best and all(merit(best)):
            break
    runner.environment |= chosen or {}
    if best is None:
        runner.problems.append("No adapter was found; log.txt has what the loaders said.")
    else:
        kind = ". It is a software driver, not a GPU" if best["software"] else ""
        runner.notes.append(f"Adapter: {best['name']} on {best['backend']}, {best['driver']}{kind}.")
