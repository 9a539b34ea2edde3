"""The peers' jobs. Each module gives `jobs(length)` for a benchmark family, keyed by the names of its rows."""

import importlib
import pkgutil

from peers import Job


def all_jobs(length: int) -> dict[str, Job]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return {name: job for module in modules for name, job in module.jobs(length).items()}
