"""Rasters by URL, from a server of the test's own."""

import http.server
import re
import threading
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
import rasterio

import treefold
import treefold.dask
from treefold import raster

DATA = np.arange(1, 25, dtype="u1").reshape(4, 6)


@pytest.fixture
def url_of(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = tmp_path / self.path.partition("?")[0].lstrip("/")
            if not path.is_file() or "sig=SECRET" not in self.path:
                return self.send_error(404)
            body = path.read_bytes()
            asked = re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            first, last = (int(asked[1]), min(int(asked[2]), len(body) - 1)) if asked else (0, len(body) - 1)
            self.send_response(206 if asked else 200)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
            self.send_header("Content-Length", last + 1 - first)
            self.end_headers()
            self.wfile.write(body[first : last + 1])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield lambda path: f"http://me:SECRET@127.0.0.1:{server.server_port}/{Path(path).name}?sig=SECRET"
        server.shutdown()


def test_no_secret_reaches_a_record_a_warning_or_a_graph(tif, url_of, box):
    url, zones = url_of(tif(DATA, scalings=[(2, 0)])), {"zones": [box(0, 0, 6e5, 6e6)], "zones_crs": 32633}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graphs = [treefold.dask.quantiles([url], 0.5, nodata=-1), treefold.dask.zonal(url, url, weights=url)]
        graphs += [treefold.dask.zonal({"a": url}, **zones, expr="a")]
        results = [raster.stats(url, nodata=-1), raster.zonal(url, **zones), *(graph.compute() for graph in graphs)]
        assert treefold.stats(url).sum == results[0][0]["sum"] == DATA.sum() and results[2] == np.median(DATA)
    assert len(caught) >= 3 and results[0][0]["path"] == url.replace("me:SECRET@", "").partition("?")[0]
    tasks = [(key, task, getattr(task, "args", None)) for graph in graphs for key, task in dict(graph.dask).items()]
    assert "SECRET" not in repr([results, tasks, [str(warning.message) for warning in caught]])


def test_no_secret_reaches_an_exception(tif, url_of):
    url, missing = url_of(tif(DATA)), url_of("missing.tif")
    calls = [lambda: treefold.stats(missing), lambda: raster.stats(url, band=2), lambda: raster.zonal(url, missing)]
    calls += [lambda: treefold.dask.stats(missing).compute(), lambda: raster.zonal(url, url, layer="a")]
    calls += [lambda: raster.zonal(url, url, weights=DATA), lambda: raster.stats(url.replace("http", "ftp"))]
    calls += [lambda: treefold.stats([url]), lambda: raster.stats([url, 3]), lambda: raster.stats(Path(url))]
    for call in calls:
        with pytest.raises((OSError, ValueError, TypeError)) as caught:
            call()
        assert "SECRET" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)


def test_no_secret_comes_with_a_dataset(tif):
    content = Path(tif(DATA)).read_bytes()
    with rasterio.MemoryFile(content, filename="a.tif?sig=SECRET") as memory, memory.open() as file:
        [record] = raster.stats(file)
        assert "SECRET" in file.name and record["path"].endswith("a.tif") and record["sum"] == DATA.sum()
    with rasterio.MemoryFile(content[:-9], filename="a.tif?sig=SECRET") as memory, memory.open() as file:
        with pytest.raises(OSError, match="cannot read") as caught:
            raster.stats(file)
        assert "SECRET" not in "".join(traceback.format_exception(caught.value))
