//! What a raster says of itself, and its preview.

use treefold::Scalar;
use treefold_raster::{Raster, Transform};

use crate::support::server::{Reply, Server};
use crate::support::surface::Surface;
use crate::support::tiff::{Tag, Tiff};
use crate::support::*;

const SUBFILE_TYPE: u16 = 254;

fn flat(side: usize, value: u8, subfile_type: u64) -> Tiff {
    Tiff::new([1, side, side], &vec![value; side * side]).tag(SUBFILE_TYPE, Tag::Longs(vec![subfile_type]))
}

fn followed_by(first: Tiff, next: Tiff) -> Tiff {
    Tiff { next: Some(Box::new(next)), ..first }
}

/// Dark on the left and bright on the right.
fn halves(side: usize, subfile_type: u64) -> Tiff {
    let values = Vec::from_iter((0..side * side).map(|at| u8::from(at % side >= side / 2)));
    Tiff::new([1, side, side], &values).tag(SUBFILE_TYPE, Tag::Longs(vec![subfile_type]))
}

#[test]
fn bands_have_the_names_that_gdal_gives_them() {
    let items = r#"<Item name="DESCRIPTION" sample="1" role="description">a &amp;lt; b &amp;amp; c</Item>
        <Item name="SCALE" sample="1" role="scale">0.5</Item><Item name="UNITTYPE" sample="0" role="unittype">K</Item>"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    std::fs::write(&path, Tiff::new([2, 1, 1], &[1u8, 2]).items(items).nodata("7").bytes()).unwrap();
    let [first, second] = Raster::open(&path).unwrap().bands().try_into().unwrap();
    assert_eq!((first.name, first.unit.as_deref(), first.scale), (None, Some("K"), 1.0));
    assert_eq!((second.name.as_deref(), second.nodata, second.scale), (Some("a < b & c"), Some(Scalar::Int(7)), 0.5));

    let aux = r#"<PAMDataset><PAMRasterBand band="1"><Description>red</Description></PAMRasterBand></PAMDataset>"#;
    std::fs::write(folder.path().join("a.tif.aux.xml"), aux).unwrap();
    assert_eq!(Raster::open(&path).unwrap().bands()[0].name.as_deref(), Some("red"));
}

#[test]
fn a_rotated_grid_has_the_box_around_its_corners() {
    let raster = band(2, &[0u8; 2]);
    assert_eq!((raster.grid().bounds(), raster.grid().pixel_size()), (None, None));
    let raster = raster.with_transform(Transform::from_gdal([10.0, 3.0, 8.0, 20.0, 4.0, -6.0]));
    assert_eq!(raster.grid().bounds(), Some([10.0, 14.0, 24.0, 28.0]));
    assert_eq!(raster.grid().pixel_size(), Some([5.0, 10.0]));
}

#[test]
fn overviews_are_those_of_the_file_or_else_of_the_file_beside_it() {
    let later_page = followed_by(flat(8, 0, 2), flat(3, 0, 1));
    let inner = followed_by(flat(8, 0, 0), followed_by(flat(2, 0, 1), followed_by(flat(4, 0, 1), later_page)));
    let beside = followed_by(flat(5, 0, 1), flat(1, 0, 1)).bytes();
    let files = vec![
        ("inner.tif", inner.bytes()),
        ("inner.tif.ovr", beside.clone()),
        ("outer.tif", flat(8, 0, 0).bytes()),
        ("outer.tif.ovr", beside),
        ("none.tif", flat(8, 0, 0).bytes()),
        ("cut.tif", flat(8, 0, 0).bytes()),
        ("cut.tif.ovr", b"II*\0\xff\xff\0\0".to_vec()),
    ];
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let server = Server::start(files, |_| Reply::Right);
    for is_remote in [false, true] {
        let sizes = |name| {
            let location = if is_remote { server.url(name).into() } else { folder.path().join(name) };
            Raster::open(location).unwrap().overview_sizes()
        };
        assert_eq!(sizes("inner.tif").unwrap(), [[4, 4], [2, 2]]);
        assert_eq!(sizes("outer.tif").unwrap(), [[5, 5], [1, 1]]);
        assert_eq!(sizes("none.tif").unwrap(), [[0; 2]; 0]);
        assert_says(&message(sizes("cut.tif")), &["cut.tif.ovr", "truncated"]);
    }
}

/// NumPy's linear percentile.
fn percentile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    sorted[rank as usize] + rank.fract() * (sorted[rank.ceil() as usize] - sorted[rank as usize])
}

#[test]
fn a_preview_stretches_the_means_of_its_cells() {
    let hills = Surface::hills(4, [3072, 90], 0.7);
    let means = Surface::new([1024, 30], |x, y| {
        let cell = (0..9).map(|at| hills.at(3 * x + at % 3, 3 * y + at / 3));
        let values = Vec::from_iter(cell.filter(|value| !value.is_nan()));
        values.iter().sum::<f64>() / values.len() as f64
    });
    let mut sorted = Vec::from_iter(means.values.iter().copied().filter(|mean| !mean.is_nan()));
    sorted.sort_by(f64::total_cmp);
    assert!(sorted.len() < means.values.len());
    let [black, white] = [0.02, 0.98].map(|share| percentile(&sorted, share));

    let with_nan = Vec::from_iter(hills.values.iter().map(|&value| value as f32));
    let tiled = Tiff { tile: Some([256, 16]), ..Tiff::new([1, 90, 3072], &hills.stored()) }.nodata("-9999");
    for raster in [tiled.open(), band(3072, &with_nan)] {
        for job in jobs() {
            let preview = job.preview(&raster, &[]).unwrap();
            assert_eq!([preview.width, preview.height], [1024, 30]);
            for (&[red, green, blue, alpha], mean) in preview.pixels.iter().zip(&means.values) {
                assert_eq!((alpha, green, blue), (if mean.is_nan() { 0 } else { 255 }, red, red));
                let level = (255.0 * (mean - black) / (white - black)).clamp(0.0, 255.0);
                assert!(mean.is_nan() || (f64::from(red) - level).abs() < 0.51, "{red}, not {level}");
            }
        }
    }
}

fn reds(raster: &Raster, bands: &[usize]) -> Vec<u8> {
    cpu_job().preview(raster, bands).unwrap().pixels.iter().map(|pixel| pixel[0]).collect()
}

#[test]
fn a_preview_is_upright_and_shows_what_the_values_stand_for() {
    let corners = band(2, &[0u8, 1, 2, 3]);
    let turned = |dx, dy| corners.clone().with_transform(Transform::from_gdal([0.0, dx, 0.0, 0.0, 0.0, dy]));
    assert_eq!(reds(&turned(1.0, -1.0), &[]), [0, 83, 172, 255]);
    assert_eq!(reds(&turned(1.0, 1.0), &[]), [172, 255, 0, 83]);
    assert_eq!(reds(&turned(-1.0, -1.0), &[]), [83, 0, 255, 172]);
    assert_eq!(reds(&corners.with_scaling(1, -2.0, 5.0).unwrap(), &[]), [255, 172, 83, 0]);
}

#[test]
fn a_preview_shows_rare_constant_and_infinite_values() {
    let rare = Vec::from_iter((0..200).map(|at| u8::from(at == 7)));
    assert_eq!(reds(&band(200, &rare), &[]), Vec::from_iter(rare.iter().map(|value| 255 * value)));
    assert_eq!(reds(&band(2, &[5i64; 2]), &[]), [128; 2]);
    assert_eq!(reds(&band(4, &[1.0, f32::INFINITY, 2.0, f32::NEG_INFINITY]), &[]), [0, 255, 255, 0]);
    assert_eq!(cpu_job().preview(&band(1, &[f32::NAN]), &[]).unwrap().pixels, [[0; 4]]);
}

#[test]
fn a_colour_image_has_a_preview_in_colour() {
    let bands = Tiff::new([3, 1, 2], &[0u8, 9, 9, 0, 0, 9]);
    let pixels = |tiff: &Tiff, bands: &[usize]| cpu_job().preview(&tiff.open(), bands).map(|preview| preview.pixels[0]);
    assert_eq!(pixels(&bands, &[]).unwrap(), [0, 0, 0, 255]);
    assert_eq!(pixels(&bands, &[2, 1, 3]).unwrap(), [255, 0, 0, 255]);
    assert_eq!(pixels(&bands.clone().tag(262, Tag::Shorts(vec![2])), &[]).unwrap(), [0, 255, 0, 255]);
    assert_says(&message(pixels(&bands, &[1, 2])), &["1 band or 3"]);
    assert_says(&message(pixels(&bands, &[1, 2, 4])), &["no band 4"]);
}

#[test]
fn a_preview_reads_the_smallest_overview_that_is_large_enough_and_as_masked() {
    let ends = |raster: &Raster| Vec::from_iter(reds(raster, &[]).into_iter().step_by(1023).take(2));
    let overviews = followed_by(flat(1500, 1, 1), followed_by(halves(1100, 1), flat(550, 1, 1)));
    let raster = followed_by(flat(2200, 1, 0), overviews).open();
    assert_eq!(ends(&raster), [0, 255]);
    assert_eq!(ends(&raster.with_mask(vec![1; 2200 * 2200]).unwrap()), [128, 128]);

    let masked = followed_by(flat(2200, 1, 4), followed_by(flat(1100, 1, 1), halves(1100, 5)));
    let pixels = cpu_job().preview(&followed_by(flat(2200, 1, 0), masked).open(), &[]).unwrap().pixels;
    assert_eq!([pixels[0][3], pixels[1023][3]], [0, 255]);
}

#[test]
fn a_preview_replaces_no_file_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &std::path::Path, overwrite| cpu_job().write_preview(&band(1, &[1u8]), &[], path, overwrite);
    let path = folder.path().join("a.PNG");
    std::fs::write(&path, "precious").unwrap();
    assert_says(&message(write(&path, false)), &["a.PNG", "exists"]);
    assert_says(&message(write(&folder.path().join("a.tif"), true)), &["a.tif", "end in .png"]);
    assert_eq!(std::fs::read(&path).unwrap(), b"precious");
    write(&path, true).unwrap();
    assert!(std::fs::read(&path).unwrap().starts_with(b"\x89PNG"));
}
