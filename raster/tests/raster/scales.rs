//! Indices and weights take physical values, once; all else takes stored ones and says so.

use treefold::{DType, Scalar};
use treefold_raster::{Input, Raster, Source, Statistic, StatsOptions, WriteOptions, ZonalOptions, Zones};

use crate::support::{assert_says, band, cpu_job, jobs, message, random, samples};

const SENTINEL: [f64; 2] = [1e-4, -0.1];
const LANDSAT: [f64; 2] = [2.75e-5, -0.2];

fn scaled(values: &[u16], [scale, offset]: [f64; 2]) -> Raster {
    band(values.len(), values).with_scaling(1, scale, offset).unwrap()
}

fn compile(nir: &Raster, red: &Raster, expression: &str) -> treefold_raster::Result<Source> {
    Source::expression(&[Input::new("nir", nir, 1), Input::new("red", red, 1)], expression, None)
}

#[test]
fn an_index_applies_scale_and_offset_once_however_it_is_written() {
    let [nir, red] = [1, 2].map(|seed| random::<u16>(seed, 200).iter().map(|it| 8000 + it % 9000).collect::<Vec<_>>());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    let cases = [
        (SENTINEL, "savi"),
        (LANDSAT, "savi(nir, red)"),
        (SENTINEL, "savi(nir / 10000, red / 10000)"),
        (SENTINEL, "savi((nir - 1000) / 10000, 0.0001 * red)"),
        (SENTINEL, "savi(nir - 1000, red)"),
        (LANDSAT, "savi(nir * 0.0000275 - 0.2, red)"),
        (LANDSAT, "savi(median(nir, nir, nir), (red + red) / 2)"),
        (SENTINEL, "savi(where(red > 0, nir, nan), clip(float32(red), 0, 65535))"),
        ([1e-4, 0.0], "savi(nir / 10000, red)"),
    ];
    for ([scale, offset], expression) in cases {
        let stored = compile(&scaled(&nir, [scale, offset]), &scaled(&red, [scale, offset]), expression).unwrap();
        assert_eq!(stored.layers()[0].dtype(), DType::F32, "{expression}");
        for (source, job) in
            [stored.clone(), stored.clone(), stored.unscaled().unwrap()].iter().zip(jobs().iter().cycle())
        {
            assert_eq!(source.layers()[0].unapplied_scaling(), None);
            // Only a comparison works on stored values.
            assert!(source.warnings().is_empty() || expression.contains('>'), "{expression}");
            job.write(source, &path, &WriteOptions::new().dtype(DType::F64).overwrite(true)).unwrap();
            for (at, got) in samples::<f64>(&Raster::open(&path).unwrap()).iter().enumerate() {
                let [nir, red] = [nir[at], red[at]].map(|value| f64::from(value) * scale + offset);
                let expected = 1.5 * (nir - red) / (nir + red + 0.5);
                assert!((got - expected).abs() < 5e-7, "{expression}: {got}, expected {expected}");
            }
        }
    }
}

#[test]
fn an_index_refuses_arguments_whose_scale_it_cannot_follow() {
    let (nir, red) = (scaled(&[4000], SENTINEL), scaled(&[9000], LANDSAT));
    for expression in ["ndvi(nir * 1.05, red)", "ndvi(max(nir, red), red)", "ndvi(sqrt(nir), red)"] {
        let source = compile(&nir, &red, expression).unwrap();
        assert_says(&message(cpu_job().stats(&source, &StatsOptions::new())), &["scale and offset", "unscale", "^^^^"]);
        assert!(cpu_job().stats(&source.unscaled().unwrap(), &StatsOptions::new()).unwrap()[0].mean().is_some());
    }
}

#[test]
fn other_values_are_stored_ones_and_say_so() {
    let (nir, red) = (scaled(&[4000], SENTINEL), scaled(&[1500], SENTINEL));
    for (expression, value, scaling, warns) in [
        ("nir", 4000.0, Some(SENTINEL), false),
        ("mean(nir, red)", 2750.0, Some(SENTINEL), false),
        ("where(red > 2000, 0, nir)", 4000.0, Some(SENTINEL), true),
        ("nir - red", 2500.0, None, true),
        ("nir > 1", 1.0, None, true),
        ("nir * 2", 8000.0, None, true),
        ("(nir - 1000) / 10000 > 0.25", 1.0, None, false),
        ("valid(nir)", 1.0, None, false),
    ] {
        let source = compile(&nir, &red, expression).unwrap();
        assert_eq!(cpu_job().stats(&source, &StatsOptions::new()).unwrap()[0].mean(), Some(value), "{expression}");
        assert_eq!((source.layers()[0].unapplied_scaling(), source.warnings().len()), (scaling, warns.into()));
        let source = source.unscaled().unwrap();
        assert_eq!((source.layers()[0].unapplied_scaling(), source.warnings().len()), (None, 0));
    }
}

#[test]
fn weights_are_physical_whether_or_not_they_were_unscaled() {
    let values = Source::bands(&scaled(&[10, 20], [0.5, 0.0]), &[]).unwrap();
    let weights = Source::bands(&scaled(&[4, 12], [0.25, 1.0]), &[]).unwrap();
    let zones = Zones::from_labels(&band(2, &[1u8, 1])).unwrap();
    for weights in [weights.clone(), weights.unscaled().unwrap()] {
        let report = cpu_job().zonal(&values, &zones, &ZonalOptions::new().weights(&weights)).unwrap();
        assert_eq!(report.records().next().unwrap().number(Statistic::WeightedSum), Some(10.0 * 2.0 + 20.0 * 4.0));
    }
}

#[test]
fn stored_values_of_different_scales_are_not_pooled() {
    let sources = [[0.5, 0.0], [0.25, 1.0]].map(|scaling| Source::bands(&scaled(&[8], scaling), &[]).unwrap());
    assert_says(&message(cpu_job().pooled_stats(&sources, &StatsOptions::new(), Err)), &["scales or offsets differ"]);
    let unscaled = sources.map(|source| source.unscaled().unwrap());
    assert_eq!(cpu_job().pooled_stats(&unscaled, &StatsOptions::new(), Err).unwrap()[0].sum(), Some(7.0));
}

#[test]
fn a_band_that_is_written_as_stored_keeps_its_scale() {
    let folder = tempfile::tempdir().unwrap();
    let (path, raster) = (folder.path().join("out.tif"), scaled(&[0, 9000], LANDSAT).with_nodata(Scalar::Int(0)));
    let scaling_of = |source: &Source| {
        cpu_job().write(source, &path, &WriteOptions::new().overwrite(true)).unwrap();
        Source::bands(&Raster::open(&path).unwrap(), &[]).unwrap().layers()[0].unapplied_scaling()
    };
    for source in [Source::bands(&raster, &[]).unwrap(), compile(&raster, &raster, "nir").unwrap()] {
        assert_eq!(scaling_of(&source), Some(LANDSAT));
        assert_eq!(scaling_of(&source.unscaled().unwrap()), None);
    }
    assert_eq!(scaling_of(&compile(&raster, &raster, "ndvi").unwrap()), None);
}

#[test]
fn a_comparison_of_stored_values_is_never_silent() {
    let (nir, red) = (scaled(&[4000], SENTINEL), scaled(&[1500], SENTINEL));
    let inputs = [Input::new("nir", &nir, 1), Input::new("red", &red, 1)];
    for (expression, condition) in [
        ("red", Some("nir > 0.3")),
        ("where(nir > 0.3, red, nan)", None),
        ("ndvi(where(nir in (1, 2), nir, nan), red)", None),
        ("ndvi(clip(nir, 0, 1), red)", None),
    ] {
        let source = Source::expression(&inputs, expression, condition).unwrap();
        assert_says(&source.warnings().concat(), &["nir (scale 0.0001", "stored"]);
        assert_eq!(source.unscaled().unwrap().warnings(), [""; 0]);
    }
}

#[test]
fn a_weight_whose_scale_and_offset_cancel_is_zero() {
    let weights = Source::bands(&scaled(&[3, 13], [0.3, -0.9]), &[]).unwrap();
    let zones = Zones::from_labels(&band(2, &[1u8, 1])).unwrap();
    let values = Source::bands(&band(2, &[100u8, 7]), &[]).unwrap();
    let report = cpu_job().zonal(&values, &zones, &ZonalOptions::new().weights(&weights)).unwrap();
    assert_eq!(report.records().next().unwrap().number(Statistic::WeightedMean), Some(7.0));
}
