//! Several resolutions, scales and boxes, as the command spells and prints them.

use serde_json::json;
use treefold::{Context, DType, Device, Wait};
use treefold_raster::{Job, Raster, Source, Transform, WriteOptions};

use crate::support::Folder;

/// `p.tif` has 9 and 18 with a scale, and `d.tif` is three times as fine, with 1 in four of its six columns.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.raster("d.tif", DType::U8, [1, 3, 6], &[1.0, 1.0, 1.0, 1.0, 0.0, 0.0].repeat(3));
    let people = Raster::from_array("p", DType::U8, [1, 1, 2], vec![9, 18]).unwrap().with_scaling(1, 0.5, 2.0).unwrap();
    let people = Source::bands(&people.with_transform(Transform::from_gdal([0.0, 3.0, 0.0, 3.0, 0.0, -3.0])), &[]);
    let job = Job::new(&Context::new(Device::Cpu).wait().unwrap());
    job.write(&people.unwrap(), folder.path("p.tif"), &WriteOptions::new().dtype(DType::U8)).unwrap();
    folder
}

#[test]
fn shares_print_as_fractions_and_whole_figures_as_integers() {
    let (folder, line) = (folder(), "stats -i p=p.tif -i d=d.tif --expr p --where d --histogram 2");
    let result = &folder.results(line)[0];
    let figures = json!([result["count"], result["sum"], result["histogram"]["counts"]]);
    assert_eq!(figures, json!([4.0 / 3.0, 15, [1, 1.0 / 3.0]]));
    assert!(folder.run(line).succeeded().stdout.contains("0.3333333  ████████████████\n"));
}

#[test]
fn a_mixed_sum_asks_for_resampling() {
    let (folder, mixed) = (folder(), "-i p=p.tif -i d=d.tif --expr p*d --unscale --device cpu");
    for command in ["stats", "zonal -z d.tif", "calc -o out.tif --overwrite"] {
        let warnings = |flags: &str| folder.run(&format!("{command} {mixed}{flags}")).succeeded().stderr;
        assert!(warnings("").contains("until --resample says"), "{command}");
        assert_eq!(warnings(" --resample nearest"), "");
    }
    let sum = |flags: &str| folder.run(&format!("stats {mixed} -f json{flags}")).json()["results"][0]["sum"].as_f64();
    assert_eq!(sum(""), None);
    assert!((sum(" --resample p=sum --resample nearest").unwrap() - (6.5 + 11.0 / 3.0)).abs() < 1e-14);
    folder.run(&format!("stats {mixed} --resample q=sum")).failed(2, &["no input named q"]);
    folder.run(&format!("stats {mixed} --resample p=most")).failed(2, &["nearest or sum"]);
}

#[test]
fn a_scale_that_was_not_applied_is_shown() {
    let folder = folder();
    for line in ["stats p.tif", "stats p.tif --pooled", "stats -i p=p.tif --expr p", "zonal p.tif -z d.tif"] {
        let scaling = |flags: &str| {
            let report = folder.run(&format!("{line} -f json --device cpu{flags}")).succeeded().json();
            ["scale", "offset"].map(|column| report["results"][0][column].as_f64())
        };
        assert_eq!([scaling(""), scaling(" --unscale")], [[Some(0.5), Some(2.0)], [None; 2]], "{line}");
    }
    let warning = folder.run("stats -i p=p.tif --expr p*p --device cpu").succeeded().stderr;
    assert!(warning.contains("p (scale 0.5, offset 2)") && warning.contains("--unscale"), "{warning}");
}

#[test]
fn a_url_in_the_wrong_place_keeps_its_secrets() {
    let (folder, url) = (folder(), "http://me:SECRET@127.0.0.1/a.tif?sig=SECRET");
    for line in ["stats --expr a -i", "calc -i p=p.tif --expr p -o", "zonal p.tif --layer a -z", "stats p.tif --band"] {
        let run = folder.run(&format!("{line} {url} --device cpu"));
        assert!(
            run.status != Some(0) && run.stderr.contains("a.tif") && !run.stderr.contains("SECRET"),
            "{}",
            run.stderr
        );
    }
}
