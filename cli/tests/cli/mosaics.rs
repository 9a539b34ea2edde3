//! `--mosaic`.

use serde_json::json;
use treefold::DType;

use crate::support::Folder;

/// So many tiles of two pixels, of which each covers the second pixel of the one before.
fn folder(tiles: usize) -> Folder {
    let folder = Folder::new();
    folder.raster("tile.tif", DType::U8, [1, 1, 2], &[1.0, 5.0]);
    for index in 0..tiles {
        std::fs::copy(folder.path("tile.tif"), folder.path(&format!("t{index:03}.tif"))).unwrap();
        let place = format!("<PAMDataset><GeoTransform>{index}, 1, 0, 1, 0, -1</GeoTransform></PAMDataset>");
        folder.write(&format!("t{index:03}.tif.aux.xml"), place);
    }
    folder
}

#[test]
fn files_and_patterns_are_one_raster_in_each_command() {
    let folder = folder(3);
    folder.write("z.json", json!({"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 1], [0, 1]]]}).to_string());
    folder.run("calc --mosaic -i a=t0*.tif --expr a -o all.tif").succeeded();
    for (line, sum) in [
        ("stats --mosaic t000.tif t001.tif t002.tif", 8.0),
        ("stats --mosaic t002.tif t001.tif t000.tif", 16.0),
        ("stats --mosaic t0*.tif --nodata 1", 15.0),
        ("zonal --mosaic -i a=t0*.tif:1 --expr a -z z.json", 8.0),
        ("stats all.tif", 8.0),
    ] {
        assert!(folder.results(line).iter().map(|result| result["sum"].as_f64()).eq([Some(sum)]), "{line}");
    }
    folder.run("calc --mosaic -i a=t0*.tif --expr a -o t001.tif --overwrite").failed(1, &["t001.tif is a tile"]);
    folder.run("stats --mosaic t000.tif gone.tif").failed(1, &["gone.tif"]);
    folder.run("stats --mosaic t0*.tif --keep-going").failed(2, &["--keep-going", "--mosaic"]);
}

#[cfg(unix)]
#[test]
fn few_files_are_open_at_a_time() {
    let run = folder(300).shell("ulimit -n 32; treefold stats --mosaic t[0-9]*.tif --device cpu --threads 2 -f json");
    assert_eq!(run.succeeded().json()["results"][0]["sum"], 305);
}
