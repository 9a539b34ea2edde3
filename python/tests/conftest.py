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
