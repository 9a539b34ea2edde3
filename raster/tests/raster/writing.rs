//! GeoTIFFs that are written, read back.

use std::ops::ControlFlow;
use std::path::Path;

use bytemuck::{Pod, cast_slice};
use treefold::{Context, DType, Device, Element, Scalar, Wait};
use treefold_raster::{
    Compression, Crs, Error, Input, Job, Raster, Source, Statistic, Transform, WriteOptions, ZonalOptions, Zones,
};

use crate::support::tiff::{DEFLATE, Tag, Tiff};
use crate::support::{assert_says, band, cpu_job, jobs, message, random, samples, summaries};

fn all_bands(raster: &Raster) -> Source {
    Source::bands(raster, &[]).unwrap()
}

fn files_in(folder: &Path) -> Vec<String> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn check_round_trip<T: Element + Pod>(values: &[T], bigtiff: bool) {
    let folder = tempfile::tempdir().unwrap();
    let (path, raster) = (folder.path().join("out.tif"), Tiff::new([2, 530, 520], values).open());
    let written = cpu_job().write(&all_bands(&raster), &path, &WriteOptions::new().dtype(T::DTYPE).bigtiff(bigtiff));
    assert_eq!(written.unwrap().altered, 0);
    assert!(
        cast_slice::<T, u8>(&samples(&Raster::open(&path).unwrap())) == cast_slice::<T, u8>(values),
        "{}",
        T::DTYPE
    );
    assert_eq!(std::fs::read(&path).unwrap()[2], if bigtiff { 43 } else { 42 });
}

#[test]
fn samples_come_back_as_they_were() {
    let len = 2 * 530 * 520;
    check_round_trip(&random::<u8>(1, len), false);
    check_round_trip(&random::<i16>(2, len), true);
    check_round_trip(&random::<u64>(3, len), false);
    check_round_trip(&random::<i32>(4, len).iter().map(|&value| value as f32 / 7.0).collect::<Vec<_>>(), false);
    check_round_trip(&random::<i32>(5, len).iter().map(|&value| f64::from(value) / 7.0).collect::<Vec<_>>(), true);
}

#[test]
fn tiles_get_lower_but_no_larger_where_strips_outgrow_the_memory() {
    let (folder, [width, height]) = (tempfile::tempdir().unwrap(), [20_003, 150]);
    let values = random::<u16>(6, width * height);
    let raster = Tiff { strip_rows: 1, ..Tiff::new([1, height, width], &values) }.open();
    for (mebibytes, tile) in [(512, [512, 512]), (16, [4096, 64]), (4, [16_384, 16]), (1, [16_384, 16])] {
        let (path, job) = (folder.path().join(format!("{mebibytes}.tif")), cpu_job().memory(mebibytes << 20));
        job.write(&all_bands(&raster), &path, &WriteOptions::new().dtype(DType::U16)).unwrap();
        assert!(samples::<u16>(&Raster::open(&path).unwrap()) == values, "{mebibytes} MiB");
        // The tags of the tile's width and height, each with one LONG.
        let entry = |tag: u16, side: u32| [&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &side.to_le_bytes()].concat();
        let entries = [entry(322, tile[0]), entry(323, tile[1])].concat();
        assert!(std::fs::read(&path).unwrap().windows(24).any(|bytes| bytes == entries), "{mebibytes} MiB");
    }
}

#[test]
fn the_place_on_the_map_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let rewrite = |source: &Source| {
        let path = folder.path().join("out.tif");
        cpu_job().write(source, &path, &WriteOptions::new().overwrite(true)).unwrap();
        Raster::open(&path).unwrap().grid().clone()
    };
    let keys = vec![1, 1, 0, 4, 1024, 0, 1, 1, 1025, 0, 1, 2, 3073, 34737, 6, 0, 3078, 34736, 1, 0];
    let point = Tiff::new([1, 4, 4], &[1u8; 16]).tag(34735, Tag::Shorts(keys)).tag(34736, Tag::Doubles(vec![49.5]));
    let point = point.tag(34737, Tag::Text("Local|".to_owned())).open();
    for transform in [[8.0, 2.0, 0.0, 9.0, 0.0, -2.0], [8.0, 2.0, 0.0, 9.0, 0.0, 2.0], [8.0, 2.0, 0.5, 9.0, 0.25, -2.0]]
    {
        let source = all_bands(&point.clone().with_transform(Transform::from_gdal(transform)));
        assert_eq!(&rewrite(&source), source.grid());
    }
    let array = band(4, &[1u8; 16]).with_transform(Transform::from_gdal([0.0, 1.0, 0.0, 4.0, 0.0, -1.0]));
    let cut =
        rewrite(&all_bands(&array.with_crs(Crs::Text("EPSG:4326".to_owned()))).within([1.0, 0.0, 4.0, 2.0]).unwrap());
    assert_eq!(cut.to_string(), "3 x 2 pixels of 1 x -1 from (1, 2), EPSG:4326");
}

#[test]
fn integers_are_rounded_and_clipped_and_losses_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    let floats = band(8, &[0.4f32, 1.5, 2.5, -3.0, 255.0, 1e9, f32::NAN, -1.0]).with_nodata(Scalar::Int(-1));
    let integers = Source::expression(&[Input::new("a", &band(3, &[0u16, 200, 999]), 1)], "a - 100", None).unwrap();
    let options = &WriteOptions::new().overwrite(true).dtype(DType::U8);
    for job in jobs() {
        let write = |source: &Source, options: &WriteOptions| {
            let written = job.write(source, &path, options).unwrap();
            let raster = Raster::open(&path).unwrap();
            (samples::<u8>(&raster), raster.nodata().map(Scalar::to_f64), written.altered)
        };
        assert_eq!(write(&all_bands(&floats), options), (vec![0, 2, 2, 0, 255, 255, 254, 254], Some(254.0), 2));
        assert_eq!(
            write(&all_bands(&floats), &options.clone().nodata(Scalar::Int(9))),
            (vec![0, 2, 2, 0, 255, 255, 9, 9], Some(9.0), 2)
        );
        assert_eq!(write(&integers, options), (vec![0, 100, 255], None, 2));
        assert_says(
            &message(job.write(&integers, &path, &options.clone().nodata(Scalar::Int(-1)))),
            &["uint8 cannot hold"],
        );
    }
}

#[test]
fn the_default_type_holds_every_result() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    let gap = |raster: Raster| raster.with_nodata(Scalar::Int(7));
    for (raster, expression, dtype, ends) in [
        (gap(band(3, &[0u16, 7, 65535])), "a * 2", DType::F32, ["0.0", "131070.0"]),
        (gap(band(3, &[0u16, 7, 65535])), "a * a", DType::U32, ["0", "4294836225"]),
        (gap(band(3, &[i32::MIN, 7, 20_240_615])), "a", DType::I32, ["-2147483648", "20240615"]),
        (gap(band(3, &[0, 7, u64::MAX])), "a", DType::U64, ["0", "18446744073709551615"]),
        (gap(band(3, &[0u8, 7, 1])), "where(a, 20240615, 0.5)", DType::F64, ["0.5", "20240615.0"]),
        (gap(band(3, &[0.1f64, 7.0, 0.3])), "a", DType::F64, ["0.1", "0.3"]),
    ] {
        let source = Source::expression(&[Input::new("a", &raster, 1)], expression, None).unwrap();
        for job in jobs() {
            let written = job.write(&source, &path, &WriteOptions::new().overwrite(true)).unwrap();
            let found = summaries(&Raster::open(&path).unwrap()).remove(0);
            assert_eq!((written.dtype, written.altered, found.dtype(), found.count()), (dtype, 0, dtype, 2));
            assert_eq!([found.min(), found.max()].map(|end| end.unwrap().to_string()), ends);
        }
    }
}

#[test]
fn what_a_chosen_float_type_cannot_hold_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let options = WriteOptions::new().dtype(DType::F32).overwrite(true);
    for raster in [band(3, &[1, 1 << 30, 20_240_615]), band(4, &[0.1, f64::INFINITY, f64::NAN, 1e300])] {
        assert_eq!(cpu_job().write(&all_bands(&raster), folder.path().join("out.tif"), &options).unwrap().altered, 1);
    }
}

#[test]
fn floats_that_readers_will_take_for_a_chosen_nodata_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    let (path, raster) = (folder.path().join("out.tif"), band(4, &[-9999.0, (-9999f32).next_up(), -9998.0, f32::NAN]));
    let written = cpu_job().write(&all_bands(&raster), &path, &WriteOptions::new().nodata(Scalar::Int(-9999))).unwrap();
    assert_eq!((written.altered, summaries(&Raster::open(&path).unwrap())[0].count()), (2, 1));
}

#[test]
fn no_value_becomes_nodata() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().dtype(DType::U8).overwrite(true));
    // Several tiles, of which only the last has the usual nodata value.
    let mut values: Vec<i16> = (0..1100 * 2).map(|at| at % 255).collect();
    values[2199] = 255;
    let write =
        |nodata| cpu_job().write(&all_bands(&band(1100, &values).with_nodata(Scalar::Int(nodata))), &path, &options);
    for (nodata, expected) in [(255, Some(255)), (0, Some(0)), (77, Some(77)), (-1, None)] {
        let written = write(nodata).unwrap();
        assert_eq!((written.nodata, written.altered), (expected.map(Scalar::UInt), 0));
        let count = values.iter().filter(|&&value| i64::from(value) != nodata).count();
        assert_eq!(summaries(&Raster::open(&path).unwrap())[0].count(), count as u64);
    }
    let full: Vec<i16> = (-1..256).collect();
    let full = all_bands(&band(257, &full).with_nodata(Scalar::Int(-1)));
    assert_says(&message(cpu_job().write(&full, &path, &options)), &["none of uint8 free", "wider type"]);
    assert_eq!(files_in(folder.path()), ["out.tif"]);
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name| cpu_job().write(&all_bands(&band(1, &[1u8])), folder.path().join(name), &WriteOptions::new());
    for name in ["look.png", "look.JPG", "cube.nc", "a.tif.gz", "table.csv"] {
        assert_says(&message(write(name)), &[name, "GeoTIFF"]);
    }
    assert!(files_in(folder.path()).is_empty());
    assert!(["a.TIFF", "b", "ndvi.2024"].into_iter().all(|name| write(name).is_ok()));
}

#[test]
fn side_files_of_an_earlier_raster_never_describe_the_new_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, source) = (folder.path().join("out.tif"), all_bands(&band(1, &[1u8])));
    for name in ["out.tif.aux.xml", "out.tfw"] {
        std::fs::write(folder.path().join(name), "of a raster that is gone").unwrap();
        assert_says(&message(cpu_job().write(&source, &path, &WriteOptions::new())), &[name, "exists"]);
        cpu_job().write(&source, &path, &WriteOptions::new().overwrite(true)).unwrap();
        assert_eq!(files_in(folder.path()), ["out.tif"]);
        std::fs::remove_file(&path).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_is_never_more_open() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    std::fs::write(&path, "old").unwrap();
    let mode_of = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    for mode in [0o600, 0o664, 0o440] {
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        let watched = folder.path().to_owned();
        let job = cpu_job().on_progress(move |_| {
            let modes: Vec<_> = files_in(&watched).iter().map(|name| mode_of(&watched.join(name)) & !mode).collect();
            assert_eq!(modes, [0, 0]);
            ControlFlow::Continue(())
        });
        job.write(&all_bands(&band(1, &[1u8])), &path, &WriteOptions::new().overwrite(true)).unwrap();
        assert_eq!(mode_of(&path), mode);
    }
}

#[test]
fn a_file_is_replaced_only_on_request_and_only_by_a_whole_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, good) = (folder.path().join("out.tif"), all_bands(&band(2, &[1u8, 2])));
    let damaged = Tiff { compression: DEFLATE, ..Tiff::row(&[7u8; 9]) }.tag(279, Tag::Longs(vec![3])).open();
    let cancelling = cpu_job()
        .on_progress(|progress| if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
    let overwrite = &WriteOptions::new().overwrite(true);
    std::fs::write(&path, "precious").unwrap();

    assert_says(&message(cpu_job().write(&good, &path, &WriteOptions::new())), &["out.tif", "exists"]);
    assert_says(&message(cpu_job().write(&all_bands(&damaged), &path, overwrite)), &["damaged"]);
    assert!(matches!(cancelling.write(&good, &path, overwrite), Err(Error::Cancelled)));
    assert_says(&message(cpu_job().write(&good, folder.path(), overwrite)), &["not a regular file"]);
    assert_says(&message(cpu_job().write(&good, folder.path().join("absent/out.tif"), overwrite)), &["absent"]);
    assert_eq!(
        (std::fs::read(&path).unwrap(), files_in(folder.path())),
        (b"precious".to_vec(), vec!["out.tif".to_owned()])
    );

    std::fs::write(folder.path().join("out.tif.msk"), "of the old raster").unwrap();
    cpu_job().write(&good, &path, overwrite).unwrap();
    assert_eq!(samples::<f32>(&Raster::open(&path).unwrap()), [1.0, 2.0]);
    assert_eq!(files_in(folder.path()), ["out.tif"]);
}

#[test]
fn an_input_can_be_replaced_by_its_result() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    std::fs::write(&path, Tiff::row(&[1u8, 2]).bytes()).unwrap();
    let doubled = Source::expression(&[Input::new("a", &Raster::open(&path).unwrap(), 1)], "2 * a", None).unwrap();
    cpu_job().write(&doubled, &path, &WriteOptions::new().overwrite(true)).unwrap();
    assert_eq!(samples::<f32>(&Raster::open(&path).unwrap()), [2.0, 4.0]);
}

#[test]
fn a_system_given_as_text_is_written_and_places_zones() {
    const UTM_33: &str = r#"PROJCS["Zone 33",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,
        298.257223563]],PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],
        PARAMETER["False_Easting",500000],PARAMETER["Central_Meridian",15],PARAMETER["Scale_Factor",0.9996],
        UNIT["Meter",1]]"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    // The two pixels meet on the central meridian.
    let raster = band(2, &[1u8, 2]).with_transform(Transform::from_gdal([499e3, 1e3, 0.0, 1e3, 0.0, -1e3]));
    let east = r#"{"type": "Polygon", "coordinates": [[[15.001, 0.001], [15.002, 0.001], [15.002, 0.002]]]}"#;
    for crs in [UTM_33, "+proj=utm +zone=33 +datum=WGS84"] {
        let source = all_bands(&raster.clone().with_crs(Crs::Text(crs.to_owned())));
        cpu_job().write(&source, &path, &WriteOptions::new().overwrite(true)).unwrap();
        let written = all_bands(&Raster::open(&path).unwrap());
        let report = cpu_job().zonal(&written, &Zones::from_geojson(east).unwrap(), &ZonalOptions::new()).unwrap();
        assert_eq!((report.records().next().unwrap().number(Statistic::Mean), report.warnings()), (Some(2.0), &[][..]));
    }
}

#[test]
fn the_default_type_holds_the_nodata_value_and_the_numbers_that_are_chosen() {
    let folder = tempfile::tempdir().unwrap();
    let write = |raster: &Raster, expression, options: WriteOptions| {
        let source = Source::expression(&[Input::new("a", raster, 1)], expression, None).unwrap();
        let written = cpu_job().write(&source, folder.path().join("out.tif"), &options.overwrite(true)).unwrap();
        (written.dtype, written.altered)
    };
    let (whole, real) = (band(1, &[u32::MAX]), band(1, &[3f32]));
    assert_eq!(write(&whole, "a", WriteOptions::new().nodata(Scalar::Int(-9999))), (DType::I64, 0));
    assert_eq!(write(&whole, "a", WriteOptions::new().nodata(Scalar::Float(f64::NAN))), (DType::F64, 0));
    assert_eq!(write(&whole, "a", WriteOptions::new().dtype(DType::F32)), (DType::F32, 1));
    let short = band(1, &[3u16]);
    assert_eq!(write(&short, "a", WriteOptions::new().nodata(Scalar::Int(-99_999_999))), (DType::I32, 0));
    assert_eq!(write(&short, "a", WriteOptions::new().nodata(Scalar::Int(i64::MAX))), (DType::I64, 0));
    assert_eq!(write(&short, "a", WriteOptions::new().nodata(Scalar::Float(-3.4e38))), (DType::F32, 0));
    assert_eq!(write(&real, "where(a > 2, 1700000000000000, a / 2)", WriteOptions::new()), (DType::F64, 0));
    for expression in ["maximum(a, 20240101)", "where(a > 2, 20240101.0, nan)"] {
        assert_eq!(write(&real, expression, WriteOptions::new()), (DType::F64, 0));
        assert_eq!(samples::<f64>(&Raster::open(folder.path().join("out.tif")).unwrap()), [20_240_101.0]);
    }
}

/// The size of the file, whose samples must be `values`.
fn stored_size<T: Element + Pod>(width: usize, values: &[T], compression: Compression) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().dtype(T::DTYPE).compression(compression));
    cpu_job().write(&all_bands(&band(width, values)), &path, &options).unwrap();
    assert!(cast_slice::<T, u8>(&samples(&Raster::open(&path).unwrap())) == cast_slice::<T, u8>(values));
    path.metadata().unwrap().len() as usize
}

#[test]
fn every_compression_keeps_the_samples() {
    let noisy: Vec<_> = random::<u16>(1, 600 * 520).iter().map(|&noise| 900.0 + f32::from(noise) / 7e4).collect();
    let [deflate, zstd, none] = [Compression::Deflate, Compression::Zstd, Compression::None].map(|compression| {
        stored_size(600, &random::<i16>(2, 600 * 520), compression);
        stored_size(600, &noisy, compression)
    });
    // Each sample has 14 bits of noise, and the four tiles are padded.
    assert!(deflate.max(zstd) < 3 * noisy.len(), "{deflate} and {zstd}");
    assert!((4 << 20..(4 << 20) + 1000).contains(&none));
    assert_says(&message("lzw".parse::<Compression>()), &["\"lzw\"", "deflate, zstd or none"]);
}

#[test]
fn what_repeats_stays_small() {
    let (noise, side) = (random::<u32>(1, 1 << 18), 512);
    let picture = |pick: fn(usize, usize) -> usize| (0..side * side).map(move |at| pick(at % side, at / side));
    let classes: Vec<_> = picture(|x, y| x / 23 + y / 17 * 30).map(|patch| (noise[patch] % 9) as u8).collect();
    assert!(stored_size(side, &classes, Compression::Deflate) < classes.len() / 20);
    let repeated_rows: Vec<_> = picture(|x, y| x + y / 8 * 512).map(|at| noise[at] as f32).collect();
    assert!(stored_size(side, &repeated_rows, Compression::Deflate) < repeated_rows.len());
    let half_empty: Vec<_> = picture(|x, y| if x < 256 { 0 } else { x + y * 512 }).map(|at| noise[at]).collect();
    assert!(stored_size(side, &half_empty, Compression::Deflate) < half_empty.len() * 21 / 10);
}

#[test]
fn a_gpu_gets_each_pixel_once_and_gives_each_result_back_once() {
    let (context, folder) = (Context::new(Device::Gpu).wait().unwrap(), tempfile::tempdir().unwrap());
    let values = random::<u16>(1, 1024 * 1536);
    let inputs = [Input::new("a", &band(1024, &values), 1)];
    let [half, twice] = ["a // 2", "a * 2"].map(|text| Source::expression(&inputs, text, None).unwrap());
    let (path, options) = (folder.path().join("out.tif"), WriteOptions::new().dtype(DType::U16));
    let written = Job::new(&context).threads(2).write(&half.join(&twice).unwrap(), &path, &options).unwrap();
    assert_eq!(written.altered, values.iter().filter(|&&value| value >= 1 << 15).count() as u64);
    let expected = values.iter().map(|value| value / 2).chain(values.iter().map(|value| value.saturating_mul(2)));
    assert!(samples::<u16>(&Raster::open(&path).unwrap()).into_iter().eq(expected));
    let (counters, bytes) = (context.counters(), 2 * values.len() as u64);
    assert!((bytes..bytes * 101 / 100).contains(&counters.bytes_uploaded), "{counters:?}");
    assert!((2 * bytes..bytes * 201 / 100).contains(&counters.bytes_downloaded), "{counters:?}");
}
