//! Functions of terrain, on every kind of grid.

use treefold::DType;
use treefold_raster::{Crs, Input, Raster, Resampling, Source, Transform, WriteOptions};

use crate::support::surface::{Surface, horn, of_d, slope};
use crate::support::tiff::Tiff;
use crate::support::{assert_says, band, cpu_job, jobs, message, summaries_on};

const TEN_METRES: [f64; 6] = [500_000.0, 10.0, 0.0, 5_000_000.0, 0.0, -10.0];

fn in_crs(raster: Raster, crs: &str) -> Raster {
    raster.with_crs(Crs::Text(crs.to_owned()))
}

/// The value at the middle of a raster of 3 × 3, on which the devices must agree.
fn middle(raster: &Raster, expression: &str) -> f64 {
    let [gpu, cpu] = jobs().map(|job| Surface::of(&job, &of_d(raster, expression)).at(1, 1));
    assert!((gpu - cpu).abs() < 1e-4 || gpu.is_nan() && cpu.is_nan(), "{expression}: {gpu} and {cpu}");
    cpu
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found}, not {expected}");
}

#[test]
fn terrain_follows_its_formulas() {
    let heights = Surface::hills(1, [61, 47], 0.01);
    let raster = in_crs(heights.raster([500_000.0, 10.0, 0.0, 5_000_000.0, 0.0, -25.0]), "EPSG:32633");
    let aspect = |z: &[f64]| match horn(z) {
        [0.0, 0.0] => f64::NAN,
        [across, down] => (-across / 10.0).atan2(down / 25.0).to_degrees().rem_euclid(360.0),
    };
    let shade = |z: &[f64], azimuth: f64, altitude: f64| {
        let [slope, facing, altitude] = [slope(z, [10.0, 25.0]), azimuth - aspect(z), altitude].map(f64::to_radians);
        let sideways = if slope == 0.0 { 0.0 } else { slope.sin() * facing.cos() };
        1.0 + 254.0 * (altitude.sin() * slope.cos() + altitude.cos() * sideways).clamp(0.0, 1.0)
    };
    let whole = |z: &[f64], value: f64| if z.iter().any(|it| it.is_nan()) { f64::NAN } else { value };
    let extreme = |z: &[f64], pick: fn(f64, f64) -> f64| z.iter().copied().reduce(pick).unwrap();
    let bend = |z: &[f64]| ((z[3] + z[5]) / 2.0 - z[4]) / 100.0 + ((z[1] + z[7]) / 2.0 - z[4]) / 625.0;
    type Formula<'a> = &'a dyn Fn(&[f64]) -> f64;
    let cases: [(&str, f64, Formula); 9] = [
        ("slope(d)", 3e-5, &|z| slope(z, [10.0, 25.0])),
        ("aspect(d)", 1e-4, &aspect),
        ("hillshade(d)", 0.5001, &|z| shade(z, 315.0, 45.0)),
        ("hillshade(d, 100, 10)", 0.5001, &|z| shade(z, 100.0, 10.0)),
        ("tpi(d)", 0.0, &|z| z[4] - (z.iter().sum::<f64>() - z[4]) / 8.0),
        ("tri(d)", 1e-5, &|z| z.iter().map(|it| (it - z[4]).powi(2)).sum::<f64>().sqrt()),
        ("roughness(d)", 0.0, &|z| whole(z, extreme(z, f64::max) - extreme(z, f64::min))),
        ("curvature(d)", 1e-5, &|z| whole(z, -200.0 * bend(z))),
        ("sobel(d)", 3e-5, &|z| 8.0 * horn(z)[0].hypot(horn(z)[1])),
    ];
    for (job, (expression, tolerance, formula)) in jobs().iter().flat_map(|job| cases.map(|case| (job, case))) {
        let (source, expected) = (of_d(&raster, expression), heights.around(1, formula));
        Surface::of(job, &source).assert_near(&expected, tolerance, expression);
        let missing = expected.values.iter().filter(|value| value.is_nan()).count() as u64;
        assert_eq!(summaries_on(job, &source).unwrap()[0].nodata_count(), missing, "{expression}");
        assert!(source.warnings().is_empty());
    }
}

#[test]
fn flats_have_no_aspect_and_round_angles_are_exact() {
    let plane =
        |east: i64, north: i64| Surface::new([3, 3], |x, y| (10 * (east * x - north * y)) as f64).raster(TEN_METRES);
    assert!(middle(&plane(0, 0), "aspect(d)").is_nan());
    assert_eq!(["slope(d)", "hillshade(d)"].map(|expression| middle(&plane(0, 0), expression)), [0.0, 181.0]);
    let rises = [(0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1)];
    for (eighths, (east, north)) in rises.into_iter().enumerate() {
        assert_eq!(middle(&plane(east, north), "aspect(d)"), 45.0 * eighths as f64);
    }
    assert_eq!(middle(&plane(1, 0), "slope(d)"), 45.0);
}

#[test]
fn a_landscape_is_the_same_however_its_grid_lies() {
    let (sine, cosine) = 30f64.to_radians().sin_cos();
    for [a, b, c, d] in [
        [10.0, 0.0, 0.0, -10.0],
        [4.0, 0.0, 0.0, 20.0],
        [-5.0, 0.0, 0.0, -8.0],
        [0.0, 7.0, 3.0, 0.0],
        [10.0 * cosine, 20.0 * sine, 10.0 * sine, -20.0 * cosine],
        [10.0, 4.0, 1.0, -6.0],
    ] {
        let heights = Surface::new([3, 3], |column, row| {
            let (column, row) = ((column - 1) as f64, (row - 1) as f64);
            let (x, y) = (a * column + b * row, c * column + d * row);
            0.3 * x - 0.4 * y - 0.01 * x * x + 0.004 * y * y + 0.02 * x * y
        });
        let raster = heights.raster([500_000.0, a, b, 5_000_000.0, c, d]);
        assert_near(middle(&raster, "slope(d)"), 0.5f64.atan().to_degrees(), 1e-4);
        assert_near(middle(&raster, "aspect(d)"), 360.0 - 0.75f64.atan().to_degrees(), 1e-4);
        assert_near(middle(&raster, "curvature(d)"), -100.0 * (-0.02 + 0.008), 1e-4);
    }
}

/// The metres in a degree of longitude and of latitude on WGS 84, by the usual series.
fn degree_at(latitude: f64) -> [f64; 2] {
    let cosine = |multiple: f64| (multiple * latitude).to_radians().cos();
    [
        111_412.84 * cosine(1.0) - 93.5 * cosine(3.0) + 0.118 * cosine(5.0),
        111_132.92 - 559.82 * cosine(2.0) + 1.175 * cosine(4.0),
    ]
}

#[test]
fn rows_of_degrees_and_of_web_mercator_have_their_true_spacing() {
    let heights = Surface::hills(2, [20, 80], 0.0);
    let heights = heights.map(|x, y| 2000.0 * heights.at(x, y));
    let expected = |spacing: &dyn Fn(i64) -> [f64; 2]| {
        heights
            .map(|x, y| slope(&[-1, 0, 1].map(|j| [-1, 0, 1].map(|i| heights.at(x + i, y + j))).concat(), spacing(y)))
    };
    let degrees = in_crs(heights.raster([5.0, 0.5, 0.0, 82.0, 0.0, -1.0]), "EPSG:4326");
    let of_degrees = expected(&|row| {
        let [east, north] = degree_at(81.5 - row as f64);
        [0.5 * east, north]
    });
    let mercator = in_crs(heights.raster([0.0, 1e5, 0.0, 12e6, 0.0, -1e5]), "EPSG:3857");
    let of_mercator = expected(&|row| {
        let latitude = |row: f64| (2.0 * ((12e6 - 1e5 * row) / 6_378_137.0).exp().atan()).to_degrees() - 90.0;
        let (middle, [east, north]) = (row as f64 + 0.5, degree_at(latitude(row as f64 + 0.5)));
        [east * (1e5f64 / 6_378_137.0).to_degrees(), north * 50.0 * (latitude(middle - 0.01) - latitude(middle + 0.01))]
    });
    for job in jobs() {
        Surface::of(&job, &of_d(&degrees, "slope(d)")).assert_near(&of_degrees, 1e-4, "degrees");
        Surface::of(&job, &of_d(&mercator, "slope(d)")).assert_near(&of_mercator, 1e-4, "Web Mercator");
    }
}

#[test]
fn a_rotated_grid_of_degrees_has_its_true_spacing() {
    // Columns run north, and rows east.
    let ramp = Surface::new([3, 3], |_, row| 500.0 * row as f64).raster([4.985, 0.0, 0.01, 59.985, 0.01, 0.0]);
    let expected = (500.0 / (0.01 * degree_at(60.0)[0])).atan().to_degrees();
    assert_near(middle(&in_crs(ramp, "EPSG:4326"), "slope(d)"), expected, 1e-4);
}

#[test]
fn only_maps_that_are_far_from_true_are_corrected() {
    let ramp = Surface::new([3, 3], |x, _| 10.0 * x as f64);
    let at = |x: f64, y: f64, crs| in_crs(ramp.raster([x - 15.0, 10.0, 0.0, y + 15.0, 0.0, -10.0]), crs);
    // Europe's map of equal areas, and the South Pole.
    assert_eq!(middle(&at(4e6, 3e6, "EPSG:3035"), "slope(d)"), 45.0);
    assert_eq!(middle(&at(0.0, 0.0, "EPSG:3031"), "slope(d)"), 45.0);
    // Mercator's map of the ellipsoid at 60° north.
    let shrinkage = degree_at(60.0)[0] / degree_at(0.0)[0];
    assert_near(
        middle(&at(1e6, 8_362_698.548_5, "EPSG:3395"), "slope(d)"),
        shrinkage.recip().atan().to_degrees(),
        1e-4,
    );
}

#[test]
fn feet_are_converted_and_heights_of_no_unit_are_metres() {
    let ramp = Surface::new([3, 3], |x, _| 10.0 * x as f64);
    let in_feet = |raster: Raster, crs| {
        in_crs(raster.with_transform(Transform::from_gdal([1e6, 10.0, 0.0, 2e5, 0.0, -10.0])), crs)
    };
    let plain = Tiff::new([1, 3, 3], &ramp.stored());
    let unnamed = in_feet(plain.open(), "EPSG:2263");
    assert_near(middle(&unnamed, "slope(d)"), (1.0f64 / 0.3048).atan().to_degrees(), 1e-4);
    assert_says(&of_d(&unnamed, "slope(d)").warnings().concat(), &["taken to be metres", "0.3048"]);

    let named = plain.clone().items(r#"<Item name="UNITTYPE" sample="0" role="unittype">ft</Item>"#).open();
    for (raster, expression) in [
        (&unnamed, "slope(d * 0.3048)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(0.3048 * d)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 1200 / 3937)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 0.3048 * 3.28084)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope((d + d) / 2 * 0.3048)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 0.3048 * 2 - d * 0.3048)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 2 * 0.3048 - d * 0.3048)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 0.1524 + d * 0.1524)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(d * 0.3 + d * 0.7)"),
        (&in_feet(named.clone(), "EPSG:2263"), "slope(where(d * 0.3048 < 9000, d, nan))"),
        (&in_feet(plain.open(), "EPSG:2263+6360"), "slope(d)"),
    ] {
        assert_near(middle(raster, expression), 45.0, 1e-4);
        assert_eq!(of_d(raster, expression).warnings(), [""; 0]);
    }
    assert_near(middle(&in_feet(named, "EPSG:32633"), "slope(d)"), 0.3048f64.atan().to_degrees(), 1e-4);
}

/// It rises by 10 of its unit in a pixel of 10 m.
fn ramp_in(unit: &str) -> Raster {
    let ramp = Tiff::new([1, 3, 3], &Surface::new([3, 3], |x, _| 10.0 * x as f64).stored());
    let raster = ramp.items(&format!(r#"<Item name="UNITTYPE" sample="0" role="unittype">{unit}</Item>"#)).open();
    raster.with_transform(Transform::from_gdal(TEN_METRES))
}

#[test]
fn units_are_understood_as_files_spell_them() {
    for (metres, names) in [
        (1.0, "|m|Metre|meters|mètres|m a.s.l.|metres above sea level|Elevation (m)|m (EGM2008)"),
        (1.0, "unknown|unspecified|elevation|None|DN|n/a|-|1|values in DN|height in NAVD88|height above sea level"),
        (0.3048, "ft|Feet|US survey foot|Foot_US|height in feet|ft NAVD88"),
        (0.3048, "Elevation above sea level (feet)|height above ground in ft"),
        (0.0254, "in|inches|depth (in)|in NAVD88"),
    ] {
        for name in names.split('|') {
            let found = middle(&in_crs(ramp_in(name), "EPSG:32633"), "slope(d)");
            assert!((found - f64::atan(metres).to_degrees()).abs() < 1e-4, "{name}: {found}");
        }
    }
}

#[test]
fn heights_in_an_unknown_unit_are_refused_until_they_are_converted() {
    let refusal = |source: &Source| message(summaries_on(&cpu_job(), source));
    for name in ["furlong", "0.1 m", "100 ft", "m/s", "m s-1", "above ground (0.1 m)", "K", "%"] {
        let source = of_d(&in_crs(ramp_in(name), "EPSG:32633"), "aspect(d)");
        assert_says(&refusal(&source), &["d names a unit", name, "aspect(d * 0.3048)", "by 1"]);
    }
    let raster = in_crs(ramp_in("links"), "EPSG:32633");
    let inputs = [Input::new("d", &raster, 1), Input::new("m", &in_crs(ramp_in("m"), "EPSG:32633"), 1)];
    for text in ["slope(focal_mean(d, 3) + 5)", "slope((d + d) / 2)", "slope(m - d)", "slope(d * 0.2 - d)"] {
        assert_says(&refusal(&Source::expression(&inputs, text, None).unwrap()), &["d names a unit"]);
    }
    for scale in [1.0, 0.5] {
        let source = of_d(&raster.clone().with_scaling(1, scale, 3.0).unwrap(), "slope(d)");
        assert_says(&refusal(&source), &["d names a unit"]);
        assert_says(&refusal(&source.unscaled().unwrap()), &["d names a unit"]);
    }
    assert_near(middle(&raster, "slope(d * 0.201168)"), 0.201168f64.atan().to_degrees(), 1e-4);
    // What compares no height with a distance in metres needs no unit.
    let results = [(&raster, "slope(d * 1)"), (&raster, "roughness(d)"), (&ramp_in("links"), "slope(d)")];
    assert_eq!(results.map(|(raster, text)| middle(raster, text)), [45.0, 20.0, 45.0]);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.tif"), Tiff::row(&[1u8]).bytes()).unwrap();
    let aux = r#"<PAMDataset><PAMRasterBand band="1"><UnitType>links</UnitType></PAMRasterBand></PAMDataset>"#;
    std::fs::write(folder.path().join("a.tif.aux.xml"), aux).unwrap();
    let named = Raster::open(folder.path().join("a.tif")).unwrap().with_transform(Transform::from_gdal(TEN_METRES));
    assert_says(&refusal(&of_d(&in_crs(named, "EPSG:32633"), "slope(d)")), &["\"links\""]);
}

#[test]
fn a_factor_that_may_hide_a_conversion_is_refused() {
    let [feet, metres] = ["ft", "m"].map(|unit| in_crs(ramp_in(unit), "EPSG:32633"));
    for text in ["slope(2 * 0.3048 * d)", "slope(5 * 0.3048 * d)", "slope(d / 2)"] {
        assert_says(&message(Source::expression(&[Input::new("d", &feet, 1)], text, None)), &["convert them first"]);
    }
    for (raster, text) in [(&feet, "slope(2 * d)"), (&feet, "slope(d * 0.3048 * 2)"), (&metres, "slope(0.6096 * d)")] {
        assert_near(middle(raster, text), 0.6096f64.atan().to_degrees(), 1e-4);
    }
}

#[test]
fn heights_that_were_converted_before_writing_are_not_converted_again() {
    let place = Transform::from_gdal([1e6, 10.0, 0.0, 2e5, 0.0, -10.0]);
    let [by_crs, by_band] = [("", "EPSG:2263+6360"), ("ft", "EPSG:2263")]
        .map(|(unit, crs)| in_crs(ramp_in(unit).with_transform(place), crs));
    let named_apart = in_crs(ramp_in("m").with_transform(place), "EPSG:2263+6360");
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().overwrite(true));
    for (raster, text, rise) in [
        (&by_crs, "d * 0.3048 * 2", 2.0f64),
        (&by_crs, "d * 0.3048 * (d >= 0)", 1.0),
        (&by_crs, "sqrt((d * 0.3048) * (d * 0.3048))", 1.0),
        (&by_crs, "d * 2", 2.0),
        (&named_apart, "d / 0.3048", 1.0 / 0.3048),
        (&named_apart, "d * 2", 2.0 / 0.3048),
        (&by_band, "d * 0.3048 * 2", 2.0),
        (&by_band, "d * (d >= 0)", 1.0),
    ] {
        cpu_job().write(&of_d(raster, text), &path, &options).unwrap();
        let found = middle(&Raster::open(&path).unwrap(), "slope(d)");
        assert!((found - rise.atan().to_degrees()).abs() < 1e-3, "{text}: {found}");
    }
}

#[test]
fn a_written_copy_keeps_a_unit_that_is_not_known() {
    let raster = in_crs(ramp_in("0.1 m &lt;&amp;"), "EPSG:32633");
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().overwrite(true));
    for (text, is_kept) in [("d", true), ("focal_mean(d, 3)", true), ("d * 0.1", false), ("d - 273.15", false)] {
        cpu_job().write(&of_d(&raster, text), &path, &options).unwrap();
        let slopes = summaries_on(&cpu_job(), &of_d(&Raster::open(&path).unwrap(), "slope(d)"));
        assert_eq!(slopes.is_err_and(|error| error.to_string().contains("0.1 m <&")), is_kept, "{text}");
    }
}

#[test]
fn a_written_unit_heeds_the_offset_and_all_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().overwrite(true));
    let (kelvins, degrees) = (ramp_in("K").with_scaling(1, 0.01, 149.0).unwrap(), ramp_in("degC"));
    let inputs = [Input::new("k", &kelvins, 1), Input::new("c", &degrees, 1), Input::new("f", &ramp_in("degF"), 1)];
    let of = |text| Source::expression(&inputs, text, None).unwrap();
    for (source, unit) in [
        (of("k"), Some("K")),
        (of("k").unscaled().unwrap(), Some("K")),
        (of("k * 0.01"), None),
        (of("maximum(c, f)"), None),
    ] {
        cpu_job().write(&source, &path, &options).unwrap();
        assert_eq!(Raster::open(&path).unwrap().bands()[0].unit.as_deref(), unit, "{}", source.layers()[0].name());
    }
}

#[test]
fn a_scale_is_no_factor_of_the_text() {
    let raster = in_crs(ramp_in("ft"), "EPSG:32633").with_scaling(1, 0.3, 0.0).unwrap();
    let source = of_d(&raster, "slope(2 * d)").unscaled().unwrap();
    let steepest = summaries_on(&cpu_job(), &source).unwrap()[0].max().unwrap().to_f64();
    assert_near(steepest, (0.6 * 0.3048f64).atan().to_degrees(), 1e-4);
}

#[test]
fn a_written_copy_keeps_the_unit_of_its_heights() {
    let ramp = Tiff::new([1, 3, 3], &Surface::new([3, 3], |x, _| 1000.0 * x as f64).stored());
    let raster = ramp.items(r#"<Item name="UNITTYPE" sample="0" role="unittype">centimetres</Item>"#).open();
    let raster = in_crs(raster.with_transform(Transform::from_gdal(TEN_METRES)), "EPSG:32633");
    let folder = tempfile::tempdir().unwrap();
    for (index, text) in ["d", "focal_max(d, 1) + 5", "d / 100", "(d + d) / 2"].into_iter().enumerate() {
        let path = folder.path().join(format!("{index}.tif"));
        cpu_job().write(&of_d(&raster, text), &path, &WriteOptions::new()).unwrap();
        assert_near(middle(&Raster::open(path).unwrap(), "slope(d)"), 45.0, 1e-4);
    }
    let mixed = Source::expression(&[Input::new("d", &raster, 1)], "slope(d / 100 - d)", None);
    assert_says(&message(mixed), &["different units"]);
}

#[test]
fn a_raster_with_no_place_has_pixels_of_one_and_says_so() {
    let raster = band(3, &[0u8, 0, 0, 1, 1, 1, 2, 2, 2]);
    assert_eq!([middle(&raster, "slope(d)"), middle(&raster, "aspect(d)")], [45.0, 0.0]);
    assert_says(&of_d(&raster, "slope(d)").warnings().concat(), &["not georeferenced", "the top is north"]);
    assert_eq!(of_d(&raster, "tpi(d)").warnings(), [""; 0]);
    let maybe_degrees = raster.clone().with_transform(Transform::from_gdal([7.0, 0.001, 0.0, 46.0, 0.0, -0.001]));
    assert_says(&of_d(&maybe_degrees, "slope(d)").warnings().concat(), &["no CRS"]);
    let flattened = raster.with_transform(Transform::from_gdal([0.0, 1.0, 0.0, 0.0, 0.0, 0.0]));
    assert_says(&message(summaries_on(&cpu_job(), &of_d(&flattened, "slope(d)"))), &["slope needs", "no area"]);
}

#[test]
fn scale_and_offset_are_applied_once() {
    let stored = band(3, &[0i16, 40, 80, 0, 40, 80, 0, 40, 80]).with_transform(Transform::from_gdal(TEN_METRES));
    let raster = stored.with_scaling(1, 0.25, 100.0).unwrap();
    for (expression, expected) in
        [("slope(d)", 45.0), ("slope(d * 0.25 + 100)", 45.0), ("slope(d / 4)", 45.0), ("roughness(d)", 20.0)]
    {
        let source = of_d(&raster, expression);
        assert_eq!(Surface::of(&cpu_job(), &source).at(1, 1), expected, "{expression}");
        assert_eq!((source.layers()[0].unapplied_scaling(), source.warnings()), (None, vec![]));
    }
    assert_eq!(Surface::of(&cpu_job(), &of_d(&raster, "slope(d)").unscaled().unwrap()).at(1, 1), 45.0);
    assert_eq!(middle(&raster, "sobel(d)"), 320.0);
    assert_says(&message(summaries_on(&cpu_job(), &of_d(&raster, "slope(3 * d)"))), &["cannot tell", "unscale"]);
}

#[test]
fn wide_heights_keep_their_differences() {
    let heights: Vec<_> = (0..9).map(|at| 1_000_000_000 + 10 * (at % 3)).collect();
    let raster = band::<i32>(3, &heights).with_transform(Transform::from_gdal(TEN_METRES));
    assert_eq!([middle(&raster, "slope(d)"), middle(&raster, "roughness(d)")], [45.0, 20.0]);
    assert_eq!(of_d(&raster, "slope(d)").layers()[0].dtype(), DType::F32);
}

#[test]
fn what_would_be_wrong_is_refused() {
    let fine = Surface::hills(3, [8, 8], 0.0).raster(TEN_METRES);
    let coarse = Surface::hills(4, [4, 4], 0.0).raster([500_000.0, 20.0, 0.0, 5_000_000.0, 0.0, -20.0]);
    let source = |text| Source::expression(&[Input::new("f", &fine, 1), Input::new("c", &coarse, 1)], text, None);
    let run = |source: treefold_raster::Result<Source>| message(source.and_then(|it| summaries_on(&cpu_job(), &it)));
    assert_says(&run(source("slope(where(f > 0, c, nan))")), &["slope would see steps", "of c"]);
    assert_says(&run(source("slope(c) * f").unwrap().resampled(None, Resampling::Sum)), &["heights of c", "divide"]);
    assert_says(&run(source("slope(3)")), &["slope needs an input"]);
    assert_says(&run(source("hillshade(f, 315, 100)")), &["altitude", "0 to 90"]);
    assert_says(&run(source("hillshade(f, c)")), &["azimuth"]);
    assert_says(&run(source("hillshade(f, 1, 2, 3)")), &["takes 1 to 3 arguments"]);
}
