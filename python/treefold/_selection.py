"""Which pixels of which rasters a job reads, and how those rasters come to lie on one grid."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple, TypedDict

import numpy as np

from . import _native
from ._host import Number
from ._input import is_file, is_path, is_raster_list, to_raster
from ._place import Place, axes, on_axes, to_crs, to_transform
from ._raster import Raster, shape_error


class SourceOptions(TypedDict, total=False):
    """The keywords that say which pixels of a raster are read."""

    band: int | Sequence[int]
    """Counted from 1; all by default."""
    nodata: Number
    """In place of the raster's own."""
    transform: Any
    """For an array: an `affine.Affine`, or six numbers in GDAL's order."""
    crs: Any
    """For an array: an EPSG code, a CRS of rasterio or pyproj, or any text that PROJ reads."""
    expr: str | Sequence[str]
    """An expression, or several."""
    where: str
    """With `expr`, the condition under which a pixel counts."""
    mosaic: bool
    """Takes a list of paths, or the files that a pattern matches, as tiles of one raster."""
    bbox: Sequence[float]
    """Left, bottom, right and top."""
    unscale: bool
    """Applies the raster's scale and offset."""
    resample: str | Mapping[str, str]
    """How a pixel of a coarser input of `expr` is split: "nearest" or "sum", for all inputs or by their names."""


SourceOptions.__module__ = "treefold.raster"


def given_place(options: SourceOptions) -> Place:
    if unknown := set(options) - set(SourceOptions.__annotations__):
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
    return Place(to_transform(options.get("transform")), to_crs(options.get("crs")))


class Layers(NamedTuple):
    """A source, and the `band` by which records call each of its layers."""

    source: _native.Source
    bands: list[int | None]


@dataclasses.dataclass(repr=False)
class Selection:
    """The values of a job. Nothing is opened yet, and it can be pickled."""

    inputs: dict[str, Raster]
    """By the names that `exprs` have for them. Without those, there is one."""
    exprs: Sequence[str]
    where: str | None
    unscale: bool
    bbox: Sequence[float] | None
    resamplings: list[tuple[str | None, str]]
    needs_place: bool

    def open(self, companions: Sequence[Raster] = ()) -> tuple[list[Layers], list[_native.Raster], list[str]]:
        """The sources, the companions on their grid, and the warnings of all."""
        rasters = [*(raster.ready_for_check() for raster in self.inputs.values()), *companions]
        opened = _on_one_grid(rasters, self.needs_place)
        if not self.exprs:
            source = _native.Source.bands(opened[0], rasters[0].positions)
            found = [Layers(source, list(rasters[0].bands or range(1, opened[0].shape[0] + 1)))]
        else:
            found = [layers for expr in self.exprs for layers in self._by_date(expr, opened)]
            indexed = set() if self.unscale else {name for each in found for name in each.source.indexed_inputs()}
            for name, raster in zip(self.inputs, rasters, strict=False):
                if name in indexed:
                    raster.check_stored()
        found = [Layers(source.adjusted(self.unscale, self.bbox, self.resamplings), bands) for source, bands in found]
        speakers: list[Raster | _native.Raster | _native.Source] = [*rasters, *opened, *(each.source for each in found)]
        messages = [message for each in speakers for message in each.warnings()]
        return found, opened[len(self.inputs) :], messages

    def _by_date(self, expr: str, opened: Sequence[_native.Raster]) -> list[Layers]:
        """The expression for each band of the inputs that have several. An input of one band serves them all."""
        rasters = dict(zip(self.inputs, opened, strict=False))
        positions = {
            name: raster.positions or range(1, rasters[name].shape[0] + 1) for name, raster in self.inputs.items()
        }
        used, _ = _needs(list(self.inputs), [expr], self.where, [])
        cubes = {name: self.inputs[name] for name in used if len(positions[name]) > 1}
        if len({len(positions[name]) for name in cubes}) > 1:
            counts = ", ".join(f"{name} has {len(positions[name])}" for name in cubes)
            raise ValueError(f"the inputs have different numbers of bands ({counts}); (raster, band) picks one")
        dates = [cube.dates[np.subtract(positions[name], 1)] for name, cube in cubes.items() if cube.dates is not None]
        if any(not np.array_equal(each, dates[0]) for each in dates):
            raise ValueError(f"the dates of {' and '.join(cubes)} differ; xarray.align matches them")
        lead = next(iter(cubes), None)
        bands: Sequence[int | None] = [None] if lead is None else cubes[lead].bands or positions[lead]

        def source(index: int) -> _native.Source:
            inputs = [(name, rasters[name], chosen[index % len(chosen)]) for name, chosen in positions.items()]
            return _native.Source.expression(inputs, expr, self.where)

        return [Layers(source(index), [band]) for index, band in enumerate(bands)]


def select(data: Any, options: SourceOptions, *, placed: bool, companions: Sequence[Raster] = ()) -> Selection:
    given, expr, bbox = given_place(options), options.get("expr"), options.get("bbox")
    exprs = [] if expr is None else [expr] if isinstance(expr, str) else list(expr)
    if expr is not None and not exprs:
        raise ValueError("the list of expressions is empty")
    # A Dataset is a mapping too, whose variables can be an expression's inputs.
    named = dict(data) if isinstance(data, Mapping) and (expr or not hasattr(data, "data_vars")) else {"": data}
    where, resamplings = options.get("where"), _resamplings(options)
    if ("" in named) == (expr is not None) or (expr is None and (where is not None or resamplings)):
        raise ValueError("a dict of rasters, expr, where and resample go together")
    needs_place = placed or bbox is not None
    if expr is not None:
        used, measures = _needs(list(named), exprs, where, [name for name, _ in resamplings])
        named, needs_place = {name: named[name] for name in used}, needs_place or measures
    pairs = {name: each if name and _has_band(each) else (each, options.get("band")) for name, each in named.items()}
    tiles = {name: _tiles(each) for name, (each, _) in pairs.items()} if options.get("mosaic") else {}
    pairs |= {name: (paths[0], pairs[name][1]) for name, paths in tiles.items() if paths}
    only_files = all(is_file(each) for each, _ in pairs.values()) and all(each.path for each in companions)
    if only_files and (given.transform or given.crs):
        raise ValueError("transform and crs are for arrays; a file has its own")
    place = given if needs_place or len(pairs) > 1 else None
    inputs = {
        name: to_raster(each, band=band, nodata=options.get("nodata"), place=place).replace(tiles=tiles.get(name, ()))
        for name, (each, band) in pairs.items()
    }
    return Selection(inputs, exprs, where, bool(options.get("unscale")), bbox, resamplings, needs_place)


def each_raster(data: Any, options: SourceOptions) -> Sequence[Any]:
    """What `select` is called on: the members of a list, unless they make a mosaic."""
    return data if is_raster_list(data) and not options.get("mosaic") else [data]


def _has_band(data: Any) -> bool:
    """Whether it is `(raster, band)`, and not a tuple of tiles."""
    return isinstance(data, tuple) and not all(map(is_path, data))


def _tiles(data: Any) -> tuple[str, ...]:
    """None for a raster that is one piece already."""
    if is_path(data):
        return (os.fspath(data),)
    if isinstance(data, Iterator | AbstractSet):
        raise TypeError("the order of a mosaic's tiles matters, so give a list, such as sorted(paths)")
    if is_raster_list(data) and not (data and all(map(is_path, data))):
        raise TypeError("the tiles of a mosaic are one or more paths, URLs or patterns")
    return tuple(map(os.fspath, data)) if is_raster_list(data) else ()


def _needs(names: list[str], exprs: list[str], where: str | None, kept: list[str | None]) -> tuple[list[str], bool]:
    """The inputs that are read, and whether the size or place of their pixels matters, as to a slope.

    An input that nothing reads adds no dates and needs no place. An index reads inputs without naming them.
    """
    pixel = Raster(values=np.ones(1, np.uint8)).opened()
    inputs = [(name, pixel, 1) for name in names if name.isidentifier()]
    try:
        sources = [_native.Source.expression(inputs, expr, where) for expr in exprs]
    except ValueError:
        # The real inputs say what is wrong.
        return names, False
    used = [*(name for source in sources for name in source.used_inputs()), *kept]
    return [name for name in names if name in used] or names[-1:], any(each.needs_georeferencing() for each in sources)


def _resamplings(options: SourceOptions) -> list[tuple[str | None, str]]:
    resample = options.get("resample") or {}
    if isinstance(resample, str):
        name, _, method = resample.rpartition("=")
        return [(name or None, method)]
    return list(resample.items())


def check_raster(raster: Raster, needs_place: bool) -> None:
    if raster.path is None and raster.values.ndim not in (2, 3):
        raise shape_error(raster.name, raster.values.shape)
    if needs_place and raster.place.fault:
        raise ValueError(f"{raster.name}: {raster.place.fault}")


def _on_one_grid(rasters: Sequence[Raster], needs_place: bool) -> list[_native.Raster]:
    """Opens rasters that are to meet."""
    files = {index: raster.opened() for index, raster in enumerate(rasters) if raster.path is not None}
    places = [Place(tuple(file.transform)) for file in files.values() if file.transform]
    fitted = fitted_together(rasters, needs_place, places)
    return [files.get(index) or raster.opened() for index, raster in enumerate(fitted)]


def fitted_together(rasters: Sequence[Raster], needs_place: bool, of_files: Sequence[Place] = ()) -> list[Raster]:
    """Arrays turn the way of the best known grid, and lose their rounding to it."""
    # Rasters with the same coordinates meet pixel by pixel, even if those are of no grid.
    needs_place |= any(raster.place != rasters[0].place for raster in rasters)
    for raster in rasters:
        check_raster(raster, needs_place)
    planes = {raster.plane for raster in rasters if raster.plane}
    if crossed := [plane for plane in planes if plane[::-1] in planes]:
        raise ValueError(f"the rasters have the dimensions {crossed[0]} in different orders; transpose one")
    places = [*of_files, *(raster.place for raster in rasters if raster.place.transform)]
    best = min(places, key=lambda place: sum(place.slack), default=Place())
    return [raster if raster.path is not None else _fitted_to(raster, best) for raster in rasters]


def _fitted_to(raster: Raster, best: Place) -> Raster:
    ours, theirs = axes(raster.place), axes(best)
    if ours is None or theirs is None:
        return raster
    fitted, directions = [], []
    for axis, other, count in zip(ours, theirs, raster.values.shape[:-3:-1], strict=True):
        directions.append(1 if axis.step * other.step > 0 else -1)
        fitted.append((axis if directions[-1] > 0 else axis.reversed(count)).snapped(count, other))
    turned = raster.viewed(lambda array: array[..., :: directions[1], :: directions[0]])
    return turned.replace(place=on_axes(fitted[0], fitted[1], raster.place.crs))
