"""What a context tells of its device. These are not tuples, so that they can gain fields."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DeviceInfo:
    """A GPU adapter, or the CPU."""

    kind: str
    """`gpu` for any adapter, software ones included, or `cpu`."""
    name: str
    backend: str
    driver: str
    device_class: str
    """The family whose tunings apply, such as `nvidia`."""
    is_software: bool


@dataclass(frozen=True)
class SelfTestCheck:
    """One comparison with a known answer."""

    family: str
    name: str
    failure: str | None


@dataclass(frozen=True)
class SelfTestReport:
    """The result of `Context.selftest`."""

    digest: str
    """A hash of the exact results. One release gives the same on every device."""
    checks: tuple[SelfTestCheck, ...]

    @property
    def passed(self) -> bool:
        return all(check.failure is None for check in self.checks)


@dataclass(frozen=True)
class TunedKernel:
    """The tuner's outcome for one kernel."""

    kernel: str
    choice: str
    built_in_seconds: float | None
    best_seconds: float
    tried: int
    rejected: int
    """The candidates that failed or gave a wrong answer."""


@dataclass(frozen=True)
class TuneReport:
    """The result of `Context.tune`."""

    kernels: tuple[TunedKernel, ...]
    path: Path | None
    """The file that the results were stored in, if they were."""
