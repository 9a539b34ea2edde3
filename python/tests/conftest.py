import itertools

import hypothesis
import numpy as np
import pytest
import rasterio

import treefold

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", params=["gpu", "cpu"])
def ctx(request):
    context = treefold.Context(request.param)
    assert context.device_info.kind == request.param
    return context


@pytest.fixture(scope="session")
def sample():
    """Makes seeded arrays of small values, with a quarter of them masked if `hidden` says what lies beneath."""

    def make(dtype, shape=(4, 6), seed=0, hidden=None):
        rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
        values = rng.uniform(-9, 9, shape) if kind == "f" else rng.integers(-9 * (kind == "i"), 10, shape)
        values = np.asarray(values % 2 if kind == "b" else values, dtype)
        if hidden is None:
            return values
        holes = rng.permutation(values.size).reshape(shape) < values.size // 4
        return np.ma.MaskedArray(np.where(holes, hidden, values).astype(dtype), holes)

    return make


@pytest.fixture(scope="session")
def same():
    """Checks a result against NumPy's: that it is an Array or a number as that is, its type, mask and values."""

    def check(got, want, rtol=1e-5):
        if isinstance(want, tuple):
            for pair in zip(got, want, strict=True):
                check(*pair, rtol)
            return
        if isinstance(got, treefold.Array):
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            got = got.numpy()
        else:
            assert np.ndim(want) == 0 and not isinstance(got, np.generic)
        np.testing.assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(want))
        got, want = np.ma.filled(got, 0), np.ma.filled(want, 0)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=rtol, atol=rtol)
        else:
            np.testing.assert_array_equal(got, want)

    return check


@pytest.fixture
def tif(tmp_path):
    """Writes an array as a GeoTIFF, or with another driver, and gives its path."""
    names = itertools.count()

    def write(data, transform=None, crs="EPSG:32633", scalings=(), mask=None, driver="GTiff", **options):
        data, path = np.reshape(data, (-1, *data.shape[-2:])), str(tmp_path / f"{next(names)}.{driver.lower()}")
        size = dict(zip(("count", "height", "width"), data.shape, strict=True))
        place = {"transform": transform or rasterio.Affine(10, 0, 500000, 0, -10, 5000000), "crs": crs}
        with rasterio.open(path, "w", driver, dtype=data.dtype, **size, **place, **options) as file:
            file.write(data)
            if scalings:
                file.scales, file.offsets = zip(*scalings, strict=True)
            if mask is not None:
                file.write_mask(mask)
        return path

    return write


@pytest.fixture(scope="session")
def box():
    def polygon(left, bottom, right, top):
        ring = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        return {"type": "Polygon", "coordinates": [ring]}

    return polygon
