//! Which pixels count.

use treefold::{Scalar, Summary};
use treefold_raster::{Raster, Source, parse_nodata};

use crate::support::tiff::{DEFLATE, Tag, Tiff};
use crate::support::{assert_says, cpu_job, jobs, message, random, summaries, summaries_on};

fn counts(summary: &Summary) -> [u64; 3] {
    [summary.count(), summary.nodata_count(), summary.nan_count()]
}

fn only(tiff: Tiff) -> Summary {
    summaries(&tiff.open()).remove(0)
}

#[test]
fn every_spelling_of_the_least_f32_matches_it() {
    for tag in ["-3.4028235e+38", "-3.4028234663852886e+038", "-3.40282e+38", "-3.4e+38", " -3,40282E+38\n"] {
        let summary = only(Tiff::row(&[f32::MIN, 1.0, 3.0]).nodata(tag));
        assert_eq!((counts(&summary), summary.mean()), ([2, 1, 0], Some(2.0)), "{tag}");
    }
}

#[test]
fn floats_have_a_tolerance() {
    let single = only(Tiff::row(&[-9999.0f32, (-9999.0f32).next_up(), -9998.99, f32::NAN]).nodata("-9999"));
    let double = only(Tiff::row(&[-9999.0f64, (-9999.0f64).next_up(), -9998.99, f64::NAN]).nodata("-9999"));
    assert_eq!((counts(&single), counts(&double)), ([1, 2, 1], [1, 2, 1]));
    assert_eq!(counts(&only(Tiff::row(&[0.0f32, -0.0, 1e-45]).nodata("0"))), [1, 2, 0]);
    assert_eq!(counts(&only(Tiff::row(&[f32::NAN, 1.0]).nodata("nan"))), [1, 0, 1]);
    assert_eq!(counts(&only(Tiff::row(&[f32::NEG_INFINITY, f32::MIN]).nodata("-inf"))), [1, 1, 0]);
}

/// The expected values are rasterio's masks.
#[test]
fn f64_matches_a_tag_that_came_from_f32() {
    for (tag, valid) in [
        (-9999.0, [0, 0, 1, 1, 1, 1, 1, 1]),
        (-3.4028234663853e38, [0, 0, 1, 0, 1, 1, 1, 1]),
        (-3.4e38, [0, 0, 1, 1, 1, 1, 1, 1]),
        (f64::MIN, [0, 0, 0, 1, 0, 0, 1, 1]),
    ] {
        let near = [tag, tag * (1.0 - 4.7e-7), tag * (1.0 - 4.8e-7)];
        let values = [&near[..], &[f32::MIN.into(), -1e300, -1e292, -1e291, f64::NEG_INFINITY]].concat();
        let raster = Tiff::row(&values).nodata(&format!("{tag:e}")).open();
        assert_eq!(raster.reader(&[]).unwrap().read(raster.grid().extent()).unwrap()[0].validity(), valid, "{tag}");
        assert_eq!(summaries(&raster)[0].count(), valid.iter().map(|&valid| u64::from(valid)).sum::<u64>());
    }
}

#[test]
fn nodata_values_hide_the_pixels_that_have_them_all() {
    let values: Vec<_> = random::<u8>(3, 3 * 600).iter().map(|byte| byte % 3).collect();
    let kept: Vec<_> = (0..600).filter(|pixel| [0, 600, 1200].map(|band| values[band + pixel]) != [0, 2, 1]).collect();
    let mean = kept.iter().map(|pixel| f64::from(values[600 + pixel])).sum::<f64>() / kept.len() as f64;
    for planar in [false, true] {
        let tiff = Tiff { planar, tile: Some([16, 16]), ..Tiff::new([3, 20, 30], &values) };
        let with = |text: &str| tiff.clone().items(&format!("<Item name='NODATA_VALUES'>{text}</Item>")).open();
        for job in jobs() {
            let summary = &summaries_on(&job, &Source::bands(&with("0 2 1"), &[2]).unwrap()).unwrap()[0];
            assert_eq!((summary.count(), summary.mean()), (kept.len() as u64, Some(mean)));
        }
        assert_eq!(summaries(&with("0 2 1").with_nodata(None))[0].count(), 600);
        for unfit in ["0 2", "0 2 -1"].map(with) {
            assert_eq!(summaries(&unfit)[0].count(), 600);
            assert_says(&unfit.warnings()[0], &["NODATA_VALUES", "match nothing"]);
        }
    }
}

#[test]
fn gdals_metadata_is_read_as_xml() {
    let unscaled_mean = |tiff: Tiff| {
        let source = Source::bands(&Raster::from_bytes("test.tif", tiff.bytes())?, &[])?.unscaled()?;
        summaries_on(&cpu_job(), &source).map(|summaries| summaries[0].mean())
    };
    let with = |items| unscaled_mean(Tiff::row(&[4u8]).items(items));
    let items =
        "<Item name='a>b' role = 'scale'\nsample='0'>&#50;</Item><!-- <Item sample='0' role='offset'>9</Item> -->";
    assert_eq!(with(items).unwrap(), Some(8.0));
    assert_eq!(with("free & easy").unwrap(), Some(4.0));
    assert_says(&message(with("<Item sample='0' role='scale'>2")), &["GDAL_METADATA", "not valid XML"]);
    assert_says(&message(with("<Item sample='0' role='scale'>half</Item>")), &["scale", "half"]);
}

#[test]
fn arrays_take_masks_and_scalings() {
    let raster = Raster::from_array("array", treefold::DType::U8, [2, 1, 2], [1, 2, 3, 4]).unwrap();
    assert_eq!(means(&raster.clone().with_mask([0, 9]).unwrap()), [Some(2.0), Some(4.0)]);
    assert_eq!(means(&raster.clone().with_mask([0, 9, 1, 0]).unwrap()), [Some(2.0), Some(3.0)]);
    assert_says(&message(raster.clone().with_mask([1, 1, 1])), &["3 bytes", "2 bands of 2 x 1"]);
    assert_says(&message(raster.clone().with_scaling(3, 1.0, 0.0)), &["no band 3"]);
    assert_says(&message(raster.clone().with_scaling(1, f64::NAN, 0.0)), &["not finite"]);
    let source = Source::bands(&raster.with_scaling(2, 2.0, 1.0).unwrap(), &[]).unwrap().unscaled().unwrap();
    let unscaled = summaries_on(&cpu_job(), &source).unwrap();
    assert_eq!([unscaled[0].mean(), unscaled[1].mean()], [Some(1.5), Some(8.0)]);
}

#[test]
fn a_tag_that_the_type_cannot_hold_matches_nothing() {
    for tag in ["-9999", "1.5", "65537", "nan", "none"] {
        let raster = Tiff::row(&[1u16, 55537, 0]).nodata(tag).open();
        assert_eq!(summaries(&raster)[0].count(), 3);
        assert_says(&raster.warnings()[0], &["test.tif", "matches nothing"]);
    }
}

#[test]
fn integers_match_exactly() {
    let summary = only(Tiff::row(&[88i8, -11, -128]).nodata("-128"));
    assert_eq!((summary.mean(), summary.std(0)), (Some(38.5), Some(49.5)));
    assert_eq!(counts(&only(Tiff::row(&[u64::MAX, u64::MAX - 1]).nodata("18446744073709551615"))), [1, 1, 0]);
    assert_eq!(counts(&only(Tiff::row(&[255u8, 1]).nodata("2.55e2"))), [1, 1, 0]);
    assert_eq!(counts(&only(Tiff::row(&[255u8, 25]).nodata("255 255 255"))), [1, 1, 0]);
    assert_eq!(only(Tiff::row(&[255u8, 25]).nodata("255;")).mean(), Some(25.0));
    assert_eq!(parse_nodata("-9223372036854775807"), Some(Scalar::Int(i64::MIN + 1)));
}

#[test]
fn the_tag_can_be_replaced() {
    let raster = Tiff::row(&[1u8, 2, 2]).nodata("1").open();
    assert_eq!(summaries(&raster.clone().with_nodata(Scalar::Int(2)))[0].count(), 1);
    assert_eq!(summaries(&raster.with_nodata(None))[0].count(), 3);
}

#[test]
fn sparse_blocks_are_nodata_or_zero() {
    let tiff = Tiff { tile: Some([64, 64]), sparse: vec![0, 1, 3], ..Tiff::new([1, 128, 128], &[100u8; 128 * 128]) };
    let [with, without] = [only(tiff.clone().nodata("7")), only(tiff)];
    assert_eq!((with.count(), with.mean()), (4096, Some(100.0)));
    assert_eq!((without.count(), without.mean()), (16384, Some(25.0)));
}

#[test]
fn scale_and_offset_apply_on_request_and_after_nodata() {
    let items = r#"<GDALMetadata>
      <Item name="OFFSET" sample="0" role="offset">-0.08</Item>
      <Item name="SCALE" sample="0" role="scale">0.004</Item>
      <Item name="STATISTICS_MEAN" sample="0">1</Item>
    </GDALMetadata>"#;
    let raster = Tiff::row(&[255u8, 20, 120]).nodata("255").tag(42112, Tag::Text(items.to_owned())).open();
    assert_eq!(summaries(&raster)[0].mean(), Some(70.0));
    for job in jobs() {
        let summary = &summaries_on(&job, &Source::bands(&raster, &[]).unwrap().unscaled().unwrap()).unwrap()[0];
        assert_eq!(counts(summary), [2, 1, 0]);
        assert!((summary.mean().unwrap() - 0.2).abs() < 1e-15);
    }
}

/// Two bands, a mask, and the mean of each band under it.
fn masked() -> (Tiff, Tiff, Vec<Option<f64>>) {
    let values = random::<u8>(1, 2 * 40 * 50);
    let mask: Vec<_> = random::<u8>(2, 40 * 50).iter().map(|byte| byte & 1).collect();
    let mean = |band: &[u8]| {
        let kept: Vec<_> =
            band.iter().zip(&mask).filter(|(_, shown)| **shown == 1).map(|(&value, _)| f64::from(value)).collect();
        Some(kept.iter().sum::<f64>() / kept.len() as f64)
    };
    let image = Tiff { tile: Some([16, 16]), ..Tiff::new([2, 40, 50], &values) };
    let means = values.chunks(40 * 50).map(mean).collect();
    (image, Tiff { bits: 1, strip_rows: 7, compression: DEFLATE, ..Tiff::new([1, 40, 50], &mask) }, means)
}

fn means(raster: &Raster) -> Vec<Option<f64>> {
    summaries(raster).iter().map(Summary::mean).collect()
}

#[test]
fn an_internal_mask_hides_pixels() {
    let (image, mask, expected) = masked();
    let next = Some(Box::new(mask.tag(254, Tag::Longs(vec![4]))));
    assert_eq!(means(&Tiff { next, ..image }.open()), expected);
}

#[test]
fn a_mask_file_hides_pixels_or_is_refused() {
    let ((image, mask, expected), folder) = (masked(), tempfile::tempdir().unwrap());
    let [path, beside] = ["a.tif", "a.tif.msk"].map(|name| folder.path().join(name));
    std::fs::write(&path, image.bytes()).unwrap();
    std::fs::write(&beside, mask.mask_of(2).bytes()).unwrap();
    assert_eq!(means(&Raster::open(&path).unwrap()), expected);
    std::fs::write(&beside, Tiff::row(&[1u8]).mask_of(2).bytes()).unwrap();
    assert_says(&message(Raster::open(&path)), &["a.tif.msk", "does not fit"]);
}

#[test]
fn alpha_hides_the_other_bands_if_it_is_marked() {
    let tiff = Tiff::new([2, 1, 3], &[10u16, 20, 60, 256, 0, 1]);
    let marked = tiff.clone().tag(338, Tag::Shorts(vec![2])).open();
    assert_eq!(summaries(&marked).iter().map(counts).collect::<Vec<_>>(), [[2, 1, 0], [3, 0, 0]]);
    for job in jobs() {
        assert_eq!(summaries_on(&job, &Source::bands(&marked, &[1]).unwrap()).unwrap()[0].mean(), Some(35.0));
    }
    assert_eq!(only(tiff.tag(338, Tag::Shorts(vec![0]))).count(), 3);
}

#[test]
fn planes_say_which_pixels_count() {
    let raster = Tiff::row(&[1.0f32, f32::NAN, -1.0, f32::INFINITY]).nodata("-1").open();
    let mut reader = raster.reader(&[1]).unwrap();
    assert_eq!(reader.read(raster.grid().extent()).unwrap()[0].validity(), [1, 0, 0, 1]);
    let [low, high] = raster.nodata_range().unwrap().map(Scalar::to_f64);
    assert!(-1.000001 < low && low < -1.0 && -1.0 < high && high < -0.999999);
}
