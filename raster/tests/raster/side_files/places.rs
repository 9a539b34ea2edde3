//! Where a raster lies, and which rasters lie in the same place.

use treefold_raster::{Crs, Grid, Input, Raster, Result, Source, Transform, WriteOptions, ZonalOptions, Zones};

use super::{among, with_aux};
use crate::support::tiff::{Tag, Tiff};
use crate::support::{assert_says, cpu_job, message};

const OWN: [f64; 6] = [500.0, 10.0, 0.0, 900.0, 0.0, -10.0];
pub const WORLD_FILE: &[u8] = b"2\n0\n0\n-2\n101\n199\n";
const OF_WORLD_FILE: [f64; 6] = [100.0, 2.0, 0.0, 200.0, 0.0, -2.0];
const TIES: [f64; 12] = [2.0, 2.0, 0.0, 5.0, 6.0, 0.0, 6.0, 3.0, 0.0, 7.0, 8.0, 0.0];

pub fn unplaced() -> Tiff {
    Tiff::new([1, 4, 4], &[1u8; 16])
}

/// In EPSG:32633. `raster_type` is 2 for `PixelIsPoint`.
fn with_keys(raster_type: u16) -> Tiff {
    unplaced().tag(34735, Tag::Shorts(vec![1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, raster_type, 3072, 0, 1, 32633]))
}

pub fn placed() -> Tiff {
    let tie = Tag::Doubles(vec![0.0, 0.0, 0.0, 500.0, 900.0, 0.0]);
    with_keys(1).tag(33550, Tag::Doubles(vec![10.0, 10.0, 0.0])).tag(33922, tie)
}

fn tied(tiff: Tiff, ties: &[f64]) -> Tiff {
    tiff.tag(33922, Tag::Doubles(ties.to_vec()))
}

/// The numbers from `first` on, after two unknown errors.
fn with_rpc(first: u8) -> Tiff {
    unplaced().tag(50844, Tag::Doubles([-1.0; 2].into_iter().chain((first..first + 90).map(f64::from)).collect()))
}

fn place(raster: Result<Raster>) -> (Option<[f64; 6]>, Option<u32>) {
    let grid = raster.unwrap().grid().clone();
    (grid.transform().map(Transform::to_gdal), grid.crs().and_then(Crs::epsg))
}

fn mix(a: &Raster, b: &Raster) -> Result<Source> {
    Source::expression(&[Input::new("a", a, 1), Input::new("b", b, 1)], "a + b", None)
}

fn written(raster: &Raster) -> Grid {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    cpu_job().write(&Source::bands(raster, &[]).unwrap(), &path, &WriteOptions::new()).unwrap();
    Raster::from_bytes("out.tif", std::fs::read(path).unwrap()).unwrap().grid().clone()
}

#[test]
fn world_files_in_all_spellings() {
    for name in ["a.tfw", "a.TFW", "a.tifw", "a.TIFW", "a.wld", "a.WLD"] {
        among(&unplaced(), &[(name, WORLD_FILE)], |raster| assert_eq!(place(raster).0, Some(OF_WORLD_FILE), "{name}"));
    }
    among(&unplaced(), &[("a.tif.wld", WORLD_FILE)], |raster| assert_eq!(place(raster).0, None));
    among(
        &unplaced(),
        &[("a.wld", WORLD_FILE), ("a.tifw", b"2,5 x\r\n\r\n0.5\r\n1\r\n-2\r\n101\r\n199\r\n7")],
        |raster| {
            assert_eq!(place(raster).0, Some([99.25, 2.5, 1.0, 199.75, 0.5, -2.0]));
        },
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.tiff"), unplaced().bytes()).unwrap();
    std::fs::write(folder.path().join("A.TiffW"), WORLD_FILE).unwrap();
    assert_eq!(place(Raster::open(folder.path().join("a.tiff"))).0, Some(OF_WORLD_FILE));
}

#[test]
fn aux_xml_comes_first_then_the_tags_then_a_table_then_a_world_file() {
    let aux = b"<PAMDataset><SRS>EPSG:4326</SRS><GeoTransform> 1.0e+00, 2, 0, 3, 0, -4</GeoTransform></PAMDataset>";
    let table = br#"!table
        (10,20) (0,0) Label "Pt 1",
        (18,20) (4,0) Label "Pt 2",
        (18,12) (4,4) Label "Pt 3""#;
    let files: [(_, &[u8]); 3] = [("a.tif.aux.xml", aux), ("a.tab", table), ("a.tfw", WORLD_FILE)];
    among(&placed(), &files, |raster| assert_eq!(place(raster), (Some([1.0, 2.0, 0.0, 3.0, 0.0, -4.0]), Some(4326))));
    among(&placed(), &files[1..], |raster| assert_eq!(place(raster), (Some(OWN), Some(32633))));
    among(&unplaced(), &files[1..], |raster| {
        let found = place(raster).0.unwrap();
        assert!(found.iter().zip([10.0, 2.0, 0.0, 20.0, 0.0, -2.0]).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
    });
    // Neither control points nor `PixelIsPoint` bear on a world file.
    among(&tied(with_keys(2), &TIES), &files[2..], |raster| {
        assert_eq!(written(raster.as_ref().unwrap()).transform().map(Transform::to_gdal), Some(OF_WORLD_FILE));
        assert_eq!(place(raster), (Some(OF_WORLD_FILE), Some(32633)));
    });
}

#[test]
fn an_upright_table_takes_a_box() {
    let table = br#"!table
        (500000,5000040) (0,0) Label "Pt 1",
        (500040,5000040) (4,0) Label "Pt 2",
        (500040,5000000) (4,4) Label "Pt 3""#;
    among(&unplaced(), &[("a.tab", table)], |raster| {
        let source = Source::bands(&raster.unwrap(), &[]).unwrap().within([5e5, 5e6, 500_020.0, 5_000_010.0]).unwrap();
        assert_eq!([source.grid().width(), source.grid().height()], [2, 1]);
    });
}

#[test]
fn the_system_of_a_table_is_not_taken_for_another() {
    let table = br#"!table
        (10,20) (0,0) Label "Pt 1",
        (18,20) (4,0) Label "Pt 2",
        (18,12) (4,4) Label "Pt 3"
        CoordSys Earth Projection 8, 104, "m", 15, 0, 0.9996, 500000, 0"#;
    let zones = r#"{"type": "Polygon", "coordinates": [[[10, 12], [18, 12], [10, 20], [10, 12]]]}"#;
    among(&unplaced(), &[("a.tab", table)], |raster| {
        let source = Source::bands(&raster.unwrap(), &[]).unwrap();
        let zonal = cpu_job().zonal(&source, &Zones::from_geojson(zones).unwrap(), &ZonalOptions::new());
        assert_says(&message(zonal), &["CoordSys Earth"]);
    });
}

#[test]
fn what_arcgis_writes() {
    let list = |name: &str, values: &[f64]| {
        format!(
            "<{name}>{}</{name}>",
            values.iter().map(|value| format!("<Double>{value}</Double>")).collect::<Vec<_>>().concat()
        )
    };
    let xform = |body: String| {
        let system = "<SpatialReference><WKT>GEOGCS[]</WKT></SpatialReference>";
        format!(
            "<SRS>EPSG:4326</SRS><Metadata domain='xml:ESRI' format='xml'>\
             <GeodataXform>{system}{body}</GeodataXform></Metadata>"
        )
    };
    let system = Crs::Text("GEOGCS[]".to_owned());
    let polynomial = list("CoeffX", &[100.0, 2.0, 0.5]) + &list("CoeffY", &[200.0, 0.25, 3.0]);
    with_aux(&placed(), &xform(polynomial + "<PolynomialOrder>1</PolynomialOrder>"), |raster| {
        let transform = Transform::from_gdal([99.25, 2.0, -0.5, 201.375, 0.25, -3.0]);
        assert_eq!(*raster.unwrap().grid(), Grid::new(4, 4).with_transform(transform).with_crs(system.clone()));
    });
    let points = list("SourceGCPs", &[1.0, 0.5, 3.0, 0.25]) + &list("TargetGCPs", &[5.0, 6.0, 7.0, 8.0]);
    let scan = unplaced().tag(282, Tag::Fraction(6, 3)).tag(283, Tag::Fraction(4, 1)).tag(296, Tag::Shorts(vec![2]));
    for big_endian in [false, true] {
        with_aux(&Tiff { big_endian, ..scan.clone() }, &xform(points.clone()), |raster| {
            assert_eq!(raster.unwrap().grid(), tied(unplaced(), &TIES).open().with_crs(system.clone()).grid());
        });
    }
    let description = b"<metadata><refSysInfo><RefSystem><refSysID><identCode code='25833'/>
        <idCodeSpace>EPSG</idCodeSpace></refSysID></RefSystem></refSysInfo></metadata>";
    among(&unplaced(), &[("a.xml", description)], |raster| assert_eq!(place(raster).1, Some(25833)));
}

#[test]
fn control_points_come_from_the_tags_or_aux_xml() {
    let list = "<GCPList Projection='EPSG:32633'>
        <GCP Id='1' Pixel='2.0000' Line='2' X='5' Y='6'/><GCP Pixel='6' Line='3' X='7' Y='8' Z='0'/></GCPList>";
    let of_centres = [1.5, 1.5, 0.0, 5.0, 6.0, 0.0, 5.5, 2.5, 0.0, 7.0, 8.0, 0.0];
    for tagged in [tied(with_keys(1), &TIES), tied(with_keys(2), &of_centres)].map(|tiff| tiff.open()) {
        assert_eq!(written(&tagged), *tagged.grid());
        with_aux(&unplaced(), list, |raster| drop(mix(&raster.unwrap(), &tagged).unwrap()));
    }
    with_aux(&placed(), list, |raster| assert_eq!(raster.unwrap().grid(), placed().open().grid()));
}

#[test]
fn rpcs_come_from_the_tag_or_from_text() {
    let names = "LINE_OFF SAMP_OFF LAT_OFF LONG_OFF HEIGHT_OFF LINE_SCALE SAMP_SCALE LAT_SCALE LONG_SCALE HEIGHT_SCALE \
                 LINE_NUM_COEFF LINE_DEN_COEFF SAMP_NUM_COEFF SAMP_DEN_COEFF";
    let rpb_names = "lineOffset sampOffset latOffset longOffset heightOffset lineScale sampScale latScale longScale \
                     heightScale lineNumCoef lineDenCoef sampNumCoef sampDenCoef";
    let (mut rpb, mut txt, mut items, mut next) = (String::new(), String::new(), String::new(), 0..);
    for (index, (name, rpb_name)) in names.split(' ').zip(rpb_names.split(' ')).enumerate() {
        let values: Vec<_> =
            next.by_ref().take(if index < 10 { 1 } else { 20 }).map(|n| format!("+{n}.0E+00")).collect();
        items += &format!("<MDI key='{name}'>{}</MDI>", values.join(" "));
        if let [value] = &values[..] {
            rpb += &format!("\t{rpb_name} = {value};\n");
            txt += &format!("{name}: {value} pixels\n");
        } else {
            rpb += &format!("\t{rpb_name} = (\n{});\n", values.join(",\n"));
            txt.extend(values.iter().zip(1..).map(|(value, count)| format!("{name}_{count}: {value}\n")));
        }
    }
    let tagged = with_rpc(0).open();
    let check = |raster: Result<Raster>| assert_eq!(raster.unwrap().grid(), tagged.grid());
    among(&unplaced(), &[("a.RPB", rpb.as_bytes())], check);
    among(&unplaced(), &[("a_RPC.TXT", txt.as_bytes())], check);
    with_aux(&with_rpc(1), &format!("<Metadata domain='RPC'>{items}</Metadata>"), check);
    assert_eq!(written(&tagged), *tagged.grid());
}

#[test]
fn rpcs_follow_a_box() {
    let [whole, cut] = [[10.0, 20.0], [8.0, 19.0]]
        .map(|offsets| placed().tag(50844, Tag::Doubles([&[-1.0; 2], &offsets, &[1.0; 88][..]].concat())).open());
    let source = Source::bands(&whole, &[]).unwrap().within([510.0, 860.0, 540.0, 880.0]).unwrap();
    let rpc = |grid: &Grid| format!("{grid:?}").split_once("Rpc").unwrap().1.to_owned();
    assert_eq!(rpc(source.grid()), rpc(cut.grid()));
}

#[test]
fn rasters_whose_place_differs_never_mix() {
    let moved = [&TIES[..10], &[8.001, 0.0]].concat();
    let fine =
        Tiff::new([1, 8, 8], &[1u8; 64]).open().with_transform(Transform::from_gdal([0.0, 0.5, 0.0, 0.0, 0.0, 0.5]));
    let tiffs = [unplaced(), tied(unplaced(), &TIES), tied(unplaced(), &moved), with_rpc(0), with_rpc(1)];
    let rasters: Vec<_> = tiffs.iter().map(Tiff::open).chain([fine]).collect();
    for (i, a) in rasters.iter().enumerate() {
        for (j, b) in rasters.iter().enumerate() {
            assert_eq!((a.grid() == b.grid(), mix(a, b).is_ok()), (i == j, i == j), "{a:?} and {b:?}");
        }
    }
    assert_says(&message(mix(&rasters[1], &rasters[2])), &["control points differ", "placed by ground control points"]);
    among(&unplaced(), &[("a.tfw", WORLD_FILE)], |raster| {
        assert_says(&message(mix(&raster.unwrap(), &rasters[0])), &["only one is georeferenced"]);
    });
}

#[test]
fn map_coordinates_are_not_taken_for_pixels() {
    for (tiff, means) in [(tied(with_keys(1), &TIES), "ground control points"), (with_rpc(0), "RPCs")] {
        let source = Source::bands(&tiff.open(), &[]).unwrap();
        let zones = Zones::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]}"#);
        assert_says(&message(cpu_job().zonal(&source, &zones.unwrap(), &ZonalOptions::new())), &[means, "gdalwarp"]);
        assert_says(&message(source.within([0.0, 0.0, 2.0, 2.0])), &["test.tif", means, "gdalwarp"]);
    }
}

#[test]
fn writing_removes_the_side_files_of_the_old_raster_only() {
    for (neighbour, kept) in [
        ("b.png", &["a.tif", "b.png"][..]),
        ("a.png", &["a.png", "a.tif", "a.wld"]),
        ("a.tiff", &["a.tfw", "a.tif", "a.tiff", "a.wld"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.tif", "a.tif.aux.xml", "a.tif.MSK", "a.tif.ovr", "a.tfw", "a.wld", neighbour] {
            std::fs::write(folder.path().join(name), "old").unwrap();
        }
        let source = Source::bands(&placed().open(), &[]).unwrap();
        cpu_job().write(&source, folder.path().join("a.tif"), &WriteOptions::new().overwrite(true)).unwrap();
        let mut names: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, kept);
    }
}
