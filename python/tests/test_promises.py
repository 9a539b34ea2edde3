"""What stays for good: the public names, and the stored forms.

After adding to the API, refresh its listing: `python python/tests/test_promises.py > python/tests/api.txt`.
"""

import dataclasses
import importlib.metadata
import inspect
import pickle
from pathlib import Path

import numpy as np

import treefold
import treefold.dask
from treefold import _native

HERE = Path(__file__).parent
FORMATS = HERE.parents[1] / "tests/data/formats"
OPERATORS = "abs add and eq float floordiv ge getitem gt int invert le len lshift lt matmul mod mul ne neg or pow"
OPERATORS += " rshift setitem sub truediv xor array array_ufunc bool"
OPERATORS += " array_function contains copy deepcopy divmod index iter pos round"
SPECIAL = {f"__{side}{name}__" for name in OPERATORS.split() for side in ("", "r", "i")}


def describe(name, item):
    """A function's parameters, without the annotations, whose text changes with Python's version."""
    if not inspect.isroutine(item):
        return name
    parameters = inspect.signature(item).parameters.values()
    return f"{name}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def members(name, cls):
    """Its own, without what it has from Python's classes, and without constructors that only the package can call."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("treefold")]
    names = {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}
    for member in sorted(names):
        # An extension class that can be equal has all the comparisons, though they raise.
        if member in SPECIAL and (cls is treefold.Array or member not in ("__lt__", "__le__", "__gt__", "__ge__")):
            yield f"{name}.{member}"
        elif not member.startswith("_"):
            yield describe(f"{name}.{member}", getattr(cls, member, None))
    if cls is treefold.Context or dataclasses.is_dataclass(cls):
        yield describe(f"{name}.__init__", cls.__init__)


def listing():
    for module in (treefold, treefold.raster, treefold.dask):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            yield describe(path, item)
            if inspect.isclass(item):
                yield from members(path, item)


def test_the_api_is_as_listed():
    assert list(listing()) == (HERE / "api.txt").read_text().splitlines()


def test_the_package_is_one_wheel_for_every_python_with_its_texts():
    package = importlib.metadata.distribution("treefold")
    assert "-abi3-" in package.read_text("WHEEL") and package.version == treefold.__version__
    assert "Exact statistics" in package.read_text("METADATA").partition("\n\n")[2]
    assert {"LICENSE-APACHE", "LICENSE-MIT", "py.typed"} <= {file.name for file in package.files}


def results():
    """The data of tests/suite/formats.rs, and its results."""
    x = np.array([1.5, -3, 9, np.nan, 0.1, 2, 1e30, 2], "f4")
    search = _native.QuantileSearch("float32", [0.25, 0.5], "linear")
    part = treefold.array(x)._part(9, None)
    search = search.advanced(part.tally(search))
    return {
        "summary": treefold.stats(x, nodata=9),
        "histogram": treefold.histogram(x, [-np.inf, 0.1, 2], nodata=9),
        "quantile-search": search,
        "quantile-tally": part.tally(search),
    }


def test_the_crates_files_open():
    for name, result in results().items():
        text = (FORMATS / f"{name}-1.json").read_text()
        assert type(result).from_json(text).to_json() == result.to_json() == text.strip()


def test_a_stored_weighted_summary_opens():
    x, segments = treefold.array([1.5, -3, 9, np.nan, 0.1, 2], "f4"), [[(0, 4, 0.25), (5, 6, 3)]]
    (summary,) = x.segmented_stats(treefold.Segments.from_runs(segments), nodata=9)
    pickled = pickle.loads((FORMATS / "weighted-summary-1.pickle").read_bytes())
    assert pickled == summary == treefold.WeightedSummary.from_json((FORMATS / "weighted-summary-1.json").read_text())
    assert (pickled.count, pickled.weight, pickled.sum) == (3, 3.5, 5.625)


def test_the_pickles_of_the_first_release_open():
    stored = pickle.loads((FORMATS / "results-1.pickle").read_bytes())
    assert {name: (type(result), result.to_json()) for name, result in stored.items()} == {
        name: (type(result), result.to_json()) for name, result in results().items()
    }
    assert (stored["summary"].count, stored["summary"].min, stored["histogram"].counts.tolist()) == (6, -3, [1, 4])
    assert stored["quantile-search"].advanced(stored["quantile-tally"]).quantiles()[1] == 1.75


if __name__ == "__main__":
    print(*listing(), sep="\n")
