//! What the tests share.

pub mod mock;
pub mod server;
pub mod surface;
pub mod tiff;

use std::path::PathBuf;
use std::sync::LazyLock;

use bytemuck::Pod;
use rand::prelude::*;
use treefold::{Context, Device, Element, Summary, Wait};
use treefold_raster::{Job, Raster, Source, StatsOptions};

static GPU: LazyLock<Context> = LazyLock::new(|| Context::new(Device::Gpu).wait().expect("the tests need an adapter"));
static CPU: LazyLock<Context> = LazyLock::new(|| Context::new(Device::Cpu).wait().unwrap());

/// A context on the GPU, and one on the CPU.
pub fn contexts() -> [Context; 2] {
    [GPU.clone(), CPU.clone()]
}

pub fn jobs() -> [Job; 2] {
    contexts().map(|context| Job::new(&context))
}

pub fn cpu_job() -> Job {
    Job::new(&CPU)
}

/// The folder of public sample files.
pub fn corpus() -> PathBuf {
    std::env::var_os("TREEFOLD_CORPUS").expect("TREEFOLD_CORPUS is not set").into()
}

pub fn random<T: Pod>(seed: u64, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    StdRng::seed_from_u64(seed).fill_bytes(bytemuck::cast_slice_mut(&mut values));
    values
}

/// A raster of one band, `width` across.
pub fn band<T: Element + Pod>(width: usize, values: &[T]) -> Raster {
    let bytes = bytemuck::cast_slice::<T, u8>(values).to_vec();
    Raster::from_array("band", T::DTYPE, [1, values.len() / width, width], bytes).unwrap()
}

pub fn summaries_on(job: &Job, source: &Source) -> treefold_raster::Result<Vec<Summary>> {
    Ok(job.stats(source, &StatsOptions::default())?.iter().map(|layer| layer.summary().clone()).collect())
}

/// The summary of each band, on which the GPU and the CPU must agree.
pub fn summaries(raster: &Raster) -> Vec<Summary> {
    let source = Source::bands(raster, &[]).unwrap();
    let [gpu, cpu] = jobs().map(|job| summaries_on(&job, &source).unwrap());
    assert_eq!(gpu, cpu);
    gpu
}

/// The samples of all bands, one band after the other.
pub fn samples<T: Pod>(raster: &Raster) -> Vec<T> {
    let mut reader = raster.reader(&[]).unwrap();
    reader
        .read(raster.grid().extent())
        .unwrap()
        .iter()
        .flat_map(|plane| bytemuck::cast_slice::<u8, T>(plane.bytes()))
        .copied()
        .collect()
}

/// The message of a call that must fail.
#[track_caller]
pub fn message<T>(result: treefold_raster::Result<T>) -> String {
    result.map(drop).expect_err("this must fail").to_string()
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}
