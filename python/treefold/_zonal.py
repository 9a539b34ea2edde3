"""Zonal statistics as records, for `treefold.raster` and `treefold.dask`."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _native
from ._context import Context
from ._input import to_raster
from ._place import Place
from ._raster import Raster
from ._selection import Layers, Selection

Record: TypeAlias = dict[str, Any]
Pixels: TypeAlias = Literal["fraction", "center", "touched"]
DEFAULT_STATISTICS = ("count", "sum", "mean", "std", "min", "max")


def scaling_columns(unapplied: Sequence[float] | None) -> Record:
    return {} if unapplied is None else {"scale": unapplied[0], "offset": unapplied[1]}


def statistic_names(statistics: str | Sequence[str], has_weights: bool) -> list[str]:
    if has_weights and statistics is DEFAULT_STATISTICS:
        return [*DEFAULT_STATISTICS, "weighted_sum", "weighted_mean"]
    names = statistics.replace(",", " ").split() if isinstance(statistics, str) else statistics
    return list(dict.fromkeys(names or DEFAULT_STATISTICS))


def to_weights(weights: Any, fallback: Place) -> Raster | None:
    """`fallback` places an array that has no place of its own."""
    return None if weights is None else to_raster(weights, place=Place(), fallback=fallback)


class Row(NamedTuple):
    """One zone in one band."""

    label: Record
    properties: Record
    figures: Record

    def record(self) -> Record:
        """Flat. An attribute whose name is taken becomes `properties.NAME`."""
        taken = self.label.keys() | self.figures.keys()
        properties = {f"properties.{key}" if key in taken else key: value for key, value in self.properties.items()}
        return self.label | properties | self.figures


@dataclasses.dataclass(repr=False)
class Zonal:
    """What is asked of each zone."""

    names: list[str]
    pixels: str
    ddof: int
    threads: int | None
    weights: Raster | None = None

    def rows(self, context: Context, values: Selection, zones: _native.Zones | Raster) -> tuple[list[Row], list[str]]:
        """Band by band a row for each zone, and the warnings."""
        sources, opened, weights, messages = self._open(values, zones)
        rows = []
        for layers in sources:
            results, said = _native.raster_zonal(context._native, layers.source, opened, weights, self._choices())
            rows += self._labelled(layers, results)
            messages += [_renumbered(message, layers) for message in said]
        return rows, messages

    def partial(self, context: Context, values: Selection, zones: _native.Zones | Raster) -> _native.ZonalPartial:
        """What a chunk of one raster holds of the zones. Its warnings are those of all, which `rows_of` gives."""
        [layers], opened, weights, _ = self._open(values, zones)
        return _native.ZonalPartial.of(context._native, layers.source, opened, weights, self._choices())

    def rows_of(
        self, partial: _native.ZonalPartial, values: Selection, zones: _native.Zones | Raster, bands: Sequence[int]
    ) -> tuple[list[Row], list[str]]:
        """As `rows`, from the merged chunks of these `bands`. Any one pixel will do for values and labels."""
        [layers], opened, _, messages = self._open(values, zones)
        layers = layers._replace(bands=list(bands))
        results, said = partial.rows(layers.source, opened)
        return self._labelled(layers, results), messages + [_renumbered(message, layers) for message in said]

    def _choices(self) -> tuple[list[str], str, int, int | None]:
        return self.names, self.pixels, self.ddof, self.threads

    def _open(
        self, values: Selection, zones: _native.Zones | Raster
    ) -> tuple[list[Layers], _native.Zones, _native.Source | None, list[str]]:
        """The sources, zones and weights on one grid, and the warnings."""
        weighting = self.weights and self.weights.ready_for_check()
        if weighting:
            weighting.check_stored()
        sources, companions, messages = values.open([each for each in (weighting, zones) if isinstance(each, Raster)])
        weights = None if self.weights is None else _native.Source.bands(companions[0], [])
        opened = _native.Zones.of_labels(companions[-1]) if isinstance(zones, Raster) else zones
        return sources, opened, weights, messages

    def _labelled(self, layers: Layers, results: list[tuple[int, str, list[Any]]]) -> list[Row]:
        described, rows = layers.source.layers(), []
        for index, (zone, identity, values) in enumerate(results):
            layer = index * len(described) // len(results)
            name, _, _, unapplied = described[layer]
            feature_id, properties = json.loads(identity)
            label = {"path": name, "band": layers.bands[layer], **scaling_columns(unapplied), "zone": zone}
            figures = {
                key: dict(value) if isinstance(value, list) else value
                for key, value in zip(self.names, values, strict=True)
            }
            rows.append(Row(label if feature_id is None else label | {"id": feature_id}, properties, figures))
        return rows


def _renumbered(message: str, layers: Layers) -> str:
    """The native half counts the bands that it was handed, which may be only some of an array's."""
    numbers = {str(layer[1]): band for layer, band in zip(layers.source.layers(), layers.bands, strict=True)}
    return re.sub(r"(?<=in band )\d+", lambda found: str(numbers.get(found[0], found[0])), message)
