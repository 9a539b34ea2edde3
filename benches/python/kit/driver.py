"""Reaching the GPU of a headless machine, which often has a driver but not the loaders, or not in their usual place."""

import ctypes
import json
import os
import re
from pathlib import Path

from table import Row

from .runner import Runner

# Where containers mount NVIDIA's driver.
NVIDIA = Path("/usr/local/nvidia")
NVIDIA_ICD = NVIDIA / "share/vulkan/icd.d/nvidia_icd.json"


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


def environments(runner: Runner) -> list[dict[str, str]]:
    """The settings to try, from the least to the most intrusive."""
    folders = [os.environ.get("LD_LIBRARY_PATH"), NVIDIA / "lib64", missing_loaders(runner)]
    loaders = {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}

    def named(vulkan: Path, egl: Path) -> dict[str, str]:
        return loaders | {"VK_DRIVER_FILES": str(vulkan), "__EGL_VENDOR_LIBRARY_FILENAMES": str(egl)}

    # A driver that came without its manifests. Its EGL library serves Vulkan too, and needs no X11.
    manifest = runner.work / "nvidia.json"
    library = {"library_path": "libEGL_nvidia.so.0", "api_version": "1.3.0"}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": library}))
    drivers = [
        loaders,
        named(NVIDIA_ICD, NVIDIA / "share/glvnd/egl_vendor.d/10_nvidia.json"),
        named(manifest, manifest),
    ]
    # Vulkan alone comes first, since listing every back end also opens EGL, which may crash or hang.
    backend = {"WGPU_BACKEND": os.environ.get("WGPU_BACKEND", "vulkan")}
    return [driver | backend for driver in drivers] + drivers


def listed_gpus(runner: Runner, environment: dict[str, str]) -> list[Row]:
    """What `treefold devices` printed, even if it then crashed or hung."""
    runner.log(f"\nTrying {environment}\n")
    command = [str(runner.programs / "treefold"), "devices", "--format", "json"]
    environment = runner.environment | environment | {"VK_LOADER_DEBUG": "error,warn"}
    printed = runner.run(command, environment, limit=max(5, runner.left() / 3)).stdout
    # A driver may print before and after it.
    start = re.search(r'\{\s*"devices"', printed)
    try:
        devices = json.JSONDecoder().raw_decode(printed, start.start())[0]["devices"] if start else []
    except json.JSONDecodeError:
        return []
    return [device for device in devices if device["kind"] == "gpu"]


def merit(adapter: Row) -> tuple[bool, bool]:
    return not adapter["software"], adapter["backend"] == "vulkan"


def find_gpu(runner: Runner) -> None:
    """Keeps the first environment that shows a hardware GPU on Vulkan, or else the one with the best adapter."""
    candidates = environments(runner)
    # If nothing is listed, the later parts still try.
    naming_nvidia = (it for it in candidates if it.get("VK_DRIVER_FILES") == str(NVIDIA_ICD))
    best, chosen = None, next(naming_nvidia) if NVIDIA_ICD.exists() else candidates[0]
    for environment in candidates:
        for adapter in listed_gpus(runner, environment):
            if best is None or merit(adapter) > merit(best):
                best, chosen = adapter, environment
        if best and all(merit(best)):
            break
    runner.environment |= chosen
    runner.log(f"\nChose {chosen}\n")
    if best is None:
        runner.problems.append("No adapter was listed; log.txt has what the loaders said.")
    else:
        kind = ". It is a software driver, not a GPU" if best["software"] else ""
        runner.notes.append(f"Adapter: {best['name']} on {best['backend']}, {best['driver']}{kind}.")
