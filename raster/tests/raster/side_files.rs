//! The files beside a raster, on disk and by URL. What is expected is what rasterio reports of the same files.

mod erdas;
mod places;
mod servers;

use treefold::{Scalar, Summary};
use treefold_raster::{Raster, Result, Source};

use crate::support::mock::{Mock, Response};
use crate::support::tiff::Tiff;
use crate::support::{assert_says, cpu_job, message, random, samples, summaries, summaries_on};

/// Checks `a.tif` among other files, first in a folder and then on a server.
fn among(tiff: &Tiff, files: &[(&str, &[u8])], check: impl Fn(Result<Raster>)) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_owned();
    for (name, bytes) in [("a.tif", &*tiff.bytes())].iter().chain(files) {
        std::fs::write(root.join(name), bytes).unwrap();
    }
    check(Raster::open(root.join("a.tif")));
    let server = Mock::start(move |request| match std::fs::read(root.join(&request.path()[1..])) {
        Ok(file) if file.is_empty() => Response::status(416),
        Ok(file) => request.part_of(&file),
        Err(_) => Response::status(404),
    });
    check(Raster::open(server.url("a.tif?token=x")));
}

fn with_aux(tiff: &Tiff, body: &str, check: impl Fn(Result<Raster>)) {
    among(tiff, &[("a.tif.aux.xml", format!("<PAMDataset>{body}</PAMDataset>").as_bytes())], check);
}

fn band(number: usize, body: &str) -> String {
    format!("<PAMRasterBand band='{number}'>{body}</PAMRasterBand>")
}

fn means(raster: Result<Raster>) -> Vec<f64> {
    summaries(&raster.unwrap()).iter().filter_map(Summary::mean).collect()
}

#[test]
fn nodata_overrides_the_tag() {
    let tiff = Tiff::row(&[1i16, 5, 6]).nodata("1");
    let statistics = "<Metadata><MDI key='STATISTICS_MEAN'>99</MDI></Metadata>";
    for (body, mean) in [
        ("<NoDataValue>5.00000000000000E+00</NoDataValue>", 3.5),
        ("<nodatavalue> 5 </nodatavalue>", 3.5),
        ("<NoDataValue le_hex_equiv='0000000000001440'>6</NoDataValue>", 3.5),
        ("<NoDataValue></NoDataValue>", 5.5),
        (statistics, 5.5),
    ] {
        let bands = band(1, body) + &band(2, "<NoDataValue>6</NoDataValue>");
        with_aux(&tiff, &bands, |raster| assert_eq!(means(raster), [mean], "{body}"));
    }
    let wide = band(1, "<NoDataValue>18446744073709551614</NoDataValue>");
    with_aux(&Tiff::row(&[u64::MAX - 1, 3]), &wide, |raster| assert_eq!(means(raster), [3.0]));
    among(&tiff, &[("a.tif.aux.xml", b"")], |raster| assert_eq!(means(raster), [5.5]));
}

#[test]
fn each_band_has_its_own_nodata() {
    let values: Vec<_> = random::<u8>(1, 3 * 512).iter().map(|byte| f32::from(byte % 4)).collect();
    let mean = |band: usize, nodata: f32| {
        let kept: Vec<_> = values[band * 512..][..512].iter().filter(|&&value| value != nodata).collect();
        kept.iter().map(|&&value| f64::from(value)).sum::<f64>() / kept.len() as f64
    };
    let body = band(1, "<NoDataValue>3</NoDataValue>") + &band(3, "<NoDataValue>2</NoDataValue>");
    for planar in [false, true] {
        let tiff = Tiff { planar, tile: Some([16, 16]), ..Tiff::new([3, 16, 32], &values) }.nodata("1");
        with_aux(&tiff, &body, |raster| {
            let raster = raster.unwrap();
            assert_eq!(means(Ok(raster.clone())), [mean(0, 3.0), mean(1, 1.0), mean(2, 2.0)]);
            assert_eq!(means(Ok(raster.with_nodata(Scalar::Int(0)))), [0, 1, 2].map(|band| mean(band, 0.0)));
        });
        with_aux(&Tiff { sparse: (0..6).collect(), ..tiff }, &body, |raster| {
            assert_eq!(samples::<f32>(&raster.unwrap()), [[3.0; 512], [1.0; 512], [2.0; 512]].concat());
        });
    }
}

#[test]
fn a_scale_or_an_offset_replaces_both_of_the_tag() {
    let tiff =
        Tiff::row(&[10u8]).items("<Item sample='0' role='scale'>2</Item><Item sample='0' role='offset'>3</Item>");
    for (body, value) in [("<Scale>7</Scale>", 70.0), ("<Offset>7</Offset>", 17.0), ("<Description/>", 23.0)] {
        with_aux(&tiff, &band(1, body), |raster| {
            let source = Source::bands(&raster.unwrap(), &[]).unwrap().unscaled().unwrap();
            assert_eq!(summaries_on(&cpu_job(), &source).unwrap()[0].mean(), Some(value), "{body}");
        });
    }
}

#[test]
fn nodata_values_override_the_tag() {
    let tiff = Tiff::new([2, 1, 3], &[0u8, 0, 4, 0, 2, 6]).items("<Item name='NODATA_VALUES'>0 0</Item>");
    let body = "<Metadata><MDI key='NODATA_VALUES'>0 2</MDI></Metadata>";
    with_aux(&tiff, body, |raster| assert_eq!(means(raster), [2.0, 3.0]));
}

#[test]
fn a_mask_serves_the_bands_that_it_names() {
    let (tiff, mask) = (Tiff::new([2, 1, 2], &[1u8, 3, 5, 7]), Tiff::new([2, 1, 2], &[255u8, 0, 0, 255]));
    let flag = |band| format!("<Item name='INTERNAL_MASK_FLAGS_{band}'>0</Item>");
    for (name, mask, expected) in [
        ("a.tif.msk", mask.clone().mask_of(2), [1.0, 5.0]),
        ("a.tif.MSK", mask.clone().items(&(flag(1) + &flag(2))), [1.0, 7.0]),
        ("a.tif.msk", mask.clone().items(&flag(2)), [2.0, 7.0]),
    ] {
        among(&tiff, &[(name, &mask.bytes())], |raster| assert_eq!(means(raster), expected));
    }
    among(&tiff, &[("a.tif.msk", &mask.bytes())], |raster| {
        assert_says(&raster.as_ref().unwrap().warnings()[0], &["not marked as a mask"]);
        assert_eq!(means(raster), [2.0, 6.0]);
    });
}

#[test]
fn a_damaged_side_file_is_an_error() {
    let tiff = Tiff::row(&[1u8, 2]);
    for (body, cause) in [
        ("<SRS>", "not valid XML"),
        (&band(1, "<NoDataValue>none</NoDataValue>"), "\"none\", which is not a number"),
        (&band(1, "<Scale>x</Scale>"), "a scale"),
        ("<GeoTransform>1, 2, 0</GeoTransform>", "six finite numbers"),
        ("<GCPList><GCP Pixel='1'/></GCPList>", "control point"),
        ("<Metadata domain='RPC'><MDI key='LINE_OFF'>1</MDI></Metadata>", "SAMP_OFF"),
    ] {
        with_aux(&tiff, body, |raster| assert_says(&message(raster), &["a.tif.aux.xml", cause]));
    }
    for (name, bytes, cause) in [
        ("a.tif.msk", &tiff.clone().mask_of(1).bytes()[..30], "truncated"),
        ("a.tif.msk", b"version https://git-lfs", ""),
        ("a.tif.aux.xml", b"\xFF\xFE<\0P\0A\0M\0", "damaged"),
        ("a.tif.aux.xml", b"<PAMDataset><PAMRas", "not valid XML"),
        ("a.tfw", b"1\n0\n0\n-1\n", "six lines"),
        ("a.tfw", b"0\n0\n0\n-1\n5\n5", "no area"),
        ("a.RPB", b"lineOffset = 5;", "SAMP_OFF"),
    ] {
        among(&tiff, &[(name, bytes)], |raster| assert_says(&message(raster), &[name, cause]));
    }
}

#[cfg(unix)]
#[test]
fn a_side_file_that_cannot_be_opened_is_an_error() {
    for name in ["a.tif.aux.xml", "a.tif.msk", "a.tfw"] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.tif"), Tiff::row(&[1u8]).bytes()).unwrap();
        std::os::unix::fs::symlink("not fetched", folder.path().join(name)).unwrap();
        assert_says(&message(Raster::open(folder.path().join("a.tif"))), &[name]);
    }
}

#[test]
fn the_longest_name_has_no_side_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a".repeat(251) + ".tif");
    std::fs::write(&path, Tiff::row(&[1u8]).bytes()).unwrap();
    assert_eq!(means(Raster::open(path)), [1.0]);
}

#[test]
fn what_gdal_reads_in_spite_of_xmls_rules() {
    let (tiff, nodata) = (Tiff::row(&[1u8, 3]), band(1, "<NoDataValue>1</NoDataValue>"));
    let nested = "<Metadata domain='xml:a' format='xml'><?xml version='1.0'?><a/></Metadata>";
    with_aux(&tiff, &(nested.to_owned() + &nodata), |raster| assert_eq!(means(raster), [3.0]));
    let padded = format!("<PAMDataset>{nodata}</PAMDataset>\n\0");
    among(&tiff, &[("a.tif.aux.xml", padded.as_bytes())], |raster| assert_eq!(means(raster), [3.0]));
    for unused in ["<Metadata><MDI key='a'>R&D</MDI></Metadata>", &band(1, "<NoDataValue>-nan(ind)</NoDataValue>")] {
        with_aux(&tiff, unused, |raster| assert_eq!(means(raster), [2.0]));
    }
    among(&tiff, &[("a.tif.aux.xml", b"\r\n")], |raster| assert_eq!(means(raster), [2.0]));
}

#[test]
fn files_of_other_programs_are_passed_over() {
    let tiff = Tiff::row(&[1u8, 3]);
    let unrelated: [(_, &[u8]); 3] = [("a.aux", b"\\relax"), ("a.tab", b"x\ty"), ("a.xml", b"<other")];
    among(&tiff, &unrelated, |raster| assert_eq!(means(raster), [2.0]));
}
