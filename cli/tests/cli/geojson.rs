//! `zonal --format geojson`.

use serde_json::json;
use treefold::DType;

use crate::support::Folder;

#[test]
fn zones_are_written_in_longitude_and_latitude_and_read_back() {
    let folder = Folder::new();
    folder.raster("g.tif", DType::F32, [1, 2, 2], &[1.0, 2.0, 3.0, 4.0]);
    let place = "<SRS>EPSG:32633</SRS><GeoTransform>500000, 20, 0, 5000040, 0, -20</GeoTransform>";
    folder.write("g.tif.aux.xml", format!("<PAMDataset>{place}</PAMDataset>"));
    let clockwise = json!([[500_000, 5_000_000], [500_000, 5_000_040], [500_040, 5_000_000]]);
    folder.write("z.json", json!({"type": "Polygon", "coordinates": [clockwise]}).to_string());

    for named in ["", " --zones-crs EPSG:32633"] {
        let run = folder.run(&format!("zonal g.tif --zones z.json --format geojson{named}")).succeeded();
        // From pyproj.
        let corner = json!([15.0, 45.153_477_183]);
        let ring = json!([corner, [15.000_508_876, 45.153_477_182], [15.0, 45.153_837_251], corner]);
        assert_eq!(run.json()["features"][0]["geometry"], json!({"type": "Polygon", "coordinates": [ring]}));
        assert_eq!(run.json().get("crs"), None);

        folder.write("back.json", run.stdout);
        let sum = folder.results("zonal g.tif --zones back.json")[0]["sum"].as_f64().unwrap();
        assert!((sum - 5.5).abs() < 1e-4, "{sum}");
    }
}

#[test]
fn the_database_of_another_proj_is_not_used() {
    let folder = Folder::new();
    folder.raster("g.tif", DType::F32, [1, 1, 1], &[7.0]);
    folder.write("g.tif.aux.xml", "<PAMDataset><SRS>EPSG:3857</SRS></PAMDataset>");
    folder.write("z.json", json!({"type": "Polygon", "coordinates": [[[-1, -1], [3, -1], [-1, 3]]]}).to_string());
    folder.write("proj.db", "of another version");
    let mut command = folder.command(&["zonal", "g.tif", "--zones", "z.json", "--format", "json"]);
    let output = command.envs(["PROJ_DATA", "PROJ_LIB"].map(|name| (name, folder.path("")))).output().unwrap();
    assert_eq!(crate::support::Run::from(output).succeeded().json()["results"][0]["sum"], 7.0);
}
