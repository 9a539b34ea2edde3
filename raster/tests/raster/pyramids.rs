//! Cloud-optimised files.

use std::collections::BTreeMap;

use treefold::{DType, Resampling, Scalar};
use treefold_raster::{Input, Job, Raster, Source, WriteOptions};

use crate::support::surface::{Surface, of_d};
use crate::support::*;

const NORTH_UP: [f64; 6] = [500.0, 10.0, 0.0, 900.0, 0.0, -10.0];

fn cog() -> WriteOptions {
    WriteOptions::new().cog(true)
}

fn averaged() -> WriteOptions {
    cog().overviews(Resampling::Average)
}

fn written(job: &Job, source: &Source, options: &WriteOptions) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    job.write(source, folder.path().join("out.tif"), options).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "no draft is left");
    std::fs::read(folder.path().join("out.tif")).unwrap()
}

/// Where each directory of a little-endian file lies, and the values of its tags of offsets and sizes.
fn directories(file: &[u8]) -> Vec<(usize, BTreeMap<usize, Vec<usize>>)> {
    let number = |at: usize, len: usize| file[at..at + len].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let (word, count_len) = if file[2] == 43 { (8, 8) } else { (4, 2) };
    let (mut found, mut at) = (Vec::new(), number(word, word));
    while at != 0 {
        let entry = |index: usize| at + count_len + index * (4 + 2 * word);
        let tags = (0..number(at, count_len)).map(entry).filter_map(|entry| {
            let size = [(4, 4), (16, 8)].into_iter().find(|kind| kind.0 == number(entry + 2, 2))?.1;
            let (count, value) = (number(entry + 4, word), entry + 4 + word);
            let start = if count * size <= word { value } else { number(value, word) };
            Some((number(entry, 2), (0..count).map(|index| number(start + index * size, size)).collect()))
        });
        found.push((at, tags.collect()));
        at = number(entry(number(at, count_len)), word);
    }
    found
}

/// The file with its header pointing at another directory.
fn level(file: &[u8], index: usize) -> Raster {
    let mut file = file.to_vec();
    let offset = directories(&file)[index].0 as u32;
    file[4..8].copy_from_slice(&offset.to_le_bytes());
    Raster::from_bytes("level", file).unwrap()
}

fn surface(raster: &Raster) -> Surface {
    Surface::of(&cpu_job(), &Source::bands(raster, &[1]).unwrap())
}

#[test]
fn directories_come_first_and_tiles_from_the_smallest_level_up() {
    let hills = Surface::hills(1, [1100, 530], 0.1).raster(NORTH_UP);
    let source = of_d(&hills, "d / 2").join(&of_d(&hills, "d < 900")).unwrap();
    for options in [cog(), cog().bigtiff(true)] {
        let file = written(&cpu_job(), &source, &options);
        let found = directories(&file);
        let sizes = Vec::from_iter(found.iter().map(|(_, tags)| [tags[&256][0], tags[&257][0], tags[&322][0]]));
        assert_eq!(sizes, [[1100, 530, 512], [550, 265, 512], [275, 133, 512]]);
        assert!(found.iter().map(|(_, tags)| tags.get(&254)).eq([None, Some(&vec![1]), Some(&vec![1])]));
        assert!(found.is_sorted_by_key(|(at, _)| *at) && found[2].0 < 1024);

        let mut end = found[2].1[&324][0] - 4;
        for (_, tags) in found.iter().rev() {
            let windows = tags[&324].len() / 2;
            for tile in (0..windows).flat_map(|window| [window, windows + window]) {
                let (start, len) = (tags[&324][tile], tags[&325][tile]);
                assert_eq!((start, &file[end..start]), (end + 4, &(len as u32).to_le_bytes()[..]));
                assert_eq!(file[start + len - 4..][..4], file[start + len..][..4]);
                end = start + len + 4;
            }
        }
        assert_eq!(end, file.len());

        let [ours, plain] =
            [file, written(&cpu_job(), &source, &WriteOptions::new())].map(|it| Raster::from_bytes("a", it).unwrap());
        assert_eq!((ours.grid(), samples::<u32>(&ours)), (hills.grid(), samples::<u32>(&plain)));
        assert!(ours.bands().into_iter().map(|band| band.name.unwrap()).eq(["d / 2", "d < 900"]));
    }
}

#[test]
fn averaged_overviews_are_means_of_the_pixels_that_have_a_value() {
    let hills = Surface::hills(2, [2100, 24], 0.6);
    let halved = |full: &Surface| {
        Surface::new([full.width / 2, full.height / 2], |x, y| {
            let cell = (0..4).map(|at| full.at(2 * x + at % 2, 2 * y + at / 2));
            let values = Vec::from_iter(cell.filter(|value| !value.is_nan()));
            values.iter().sum::<f64>() / values.len() as f64
        })
    };
    for job in jobs() {
        for options in [averaged(), averaged().nodata(Scalar::Int(-1))] {
            let file = written(&job, &of_d(&hills.raster(NORTH_UP), "d"), &options);
            surface(&level(&file, 1)).assert_near(&halved(&hills), 1e-3, "the first overview");
            surface(&level(&file, 2)).assert_near(&halved(&halved(&hills)), 1e-3, "the second");
        }
    }
}

#[test]
fn an_overview_of_an_odd_size_keeps_its_place() {
    let columns = Surface::new([4099, 3], |x, _| x as f64 + 0.5);
    let file = written(&cpu_job(), &of_d(&columns.raster(NORTH_UP), "d"), &averaged());
    for (index, size) in (1..).zip([[2050, 2], [1025, 1], [513, 1], [257, 1]]) {
        let pixel = 4099.0 / size[0] as f64;
        let centres = Surface::new(size, |x, _| (x as f64 + 0.5) * pixel);
        surface(&level(&file, index)).assert_near(&centres, pixel / 2.0, "the centres");
    }
}

#[test]
fn overviews_invent_no_class_unless_they_are_averaged() {
    let classes = Vec::from_iter(random::<u8>(3, 1024 * 8).iter().map(|value| value % 3 * 10));
    let source = Source::bands(&band(1024, &classes), &[]).unwrap();
    let cell = |x: i64, y: i64| [0, 1, 1024, 1025].map(|at| classes[(2048 * y + 2 * x) as usize + at]);
    let commonest =
        |cell: [u8; 4]| [20, 10, 0].into_iter().max_by_key(|class| cell.iter().filter(|it| *it == class).count());
    let mean = |cell: [u8; 4]| (cell.map(f64::from).iter().sum::<f64>() / 4.0).round_ties_even();
    for job in jobs() {
        let first = |options: WriteOptions| surface(&level(&written(&job, &source, &options), 1));
        first(cog()).assert_near(&Surface::new([512, 4], |x, y| cell(x, y)[3].into()), 0.0, "nearest");
        let modes = Surface::new([512, 4], |x, y| commonest(cell(x, y)).unwrap().into());
        first(cog().overviews(Resampling::Mode)).assert_near(&modes, 0.0, "mode");
        let means = Surface::new([512, 4], |x, y| mean(cell(x, y)));
        first(averaged().dtype(DType::U8)).assert_near(&means, 0.0, "average");
    }
}

#[test]
fn a_mean_that_equals_nodata_keeps_a_value() {
    let stripes = Surface::new([600, 2], |x, _| if x % 2 == 0 { -1.5 } else { 1.5 });
    let file = written(&cpu_job(), &of_d(&stripes.raster(NORTH_UP), "d"), &averaged().nodata(Scalar::Int(0)));
    surface(&level(&file, 1)).assert_near(&Surface::new([300, 1], |_, _| 1.5), 0.0, "the stripes");
}

#[test]
fn wide_strips_give_square_tiles_all_the_same() {
    let values = random::<u16>(5, 20_000 * 80);
    let (source, job) = (Source::bands(&band(20_000, &values), &[]).unwrap(), cpu_job().memory(4 << 20));
    let tile = |file: &[u8]| [322, 323].map(|tag| directories(file)[0].1[&tag][0]);
    assert_ne!(tile(&written(&job, &source, &WriteOptions::new())), [512; 2]);
    let file = written(&job, &source, &cog().dtype(DType::U16));
    assert_eq!((tile(&file), samples::<u16>(&level(&file, 0))), ([512; 2], values));
}

#[test]
fn overviews_take_only_the_methods_that_need_no_neighbours() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::expression(&[Input::new("a", &band(1, &[1u8]), 1)], "a", None).unwrap();
    let refusal = |options: WriteOptions| message(cpu_job().write(&source, folder.path().join("a.tif"), &options));
    assert_says(&refusal(cog().overviews(Resampling::Cubic)), &["average, nearest or mode", "cubic"]);
    assert_says(&refusal(WriteOptions::new().overviews(Resampling::Mode)), &["cloud-optimised"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
