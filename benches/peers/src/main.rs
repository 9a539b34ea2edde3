//! Times Burn and oxigdal-gpu on the work of treefold's benchmarks: data resident, read-back included, warm.
//!
//! `cargo run --release -- [reduce] [arrays] [gemm] [oxigdal]`

use std::hint::black_box;
use std::time::{Duration, Instant};

use burn::tensor::{Device, DeviceKind, Tensor, TensorData};
use oxigdal_gpu::kernels::{ReductionKernel, ReductionOp};
use oxigdal_gpu::{GpuBuffer, GpuContext};

const LEN: usize = 1 << 24;

/// Prints the best of several runs, as treefold's own harness does.
fn time<R>(name: &str, mut job: impl FnMut() -> R) {
    let mut run = || {
        let start = Instant::now();
        black_box(job());
        start.elapsed()
    };
    let first = run();
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 5 || began.elapsed() < Duration::from_millis(250) {
        best = best.min(run());
        runs += 1;
    }
    println!("  {name:52} {:10.3} ms (first call {:.0} ms)", best.as_secs_f64() * 1e3, first.as_secs_f64() * 1e3);
}

/// Seeded values, uniform in [-1, 1).
fn uniform(len: usize) -> Vec<f32> {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..len).map(|_| next()).collect()
}

fn tensor<const RANK: usize>(shape: [usize; RANK], device: &Device) -> Tensor<RANK> {
    Tensor::from_data(TensorData::new(uniform(shape.iter().product()), shape), device)
}

fn burn_reductions(device: &Device) {
    let (large, small) = (tensor([LEN], device), tensor([1024], device));
    time("Burn: sum f32", || large.clone().sum().into_scalar::<f32>());
    time("Burn: sum of 1,024 f32", || small.clone().sum().into_scalar::<f32>());
    // Reduced along one long axis its std is visibly off, so this takes two short ones.
    let square = large.reshape([1 << 12, 1 << 12]);
    let statistics = || {
        let mean = square.clone().mean_dim(1).mean_dim(0);
        let deviations = square.clone() - mean.clone();
        let variance = (deviations.clone() * deviations).mean_dim(1).mean_dim(0);
        let (min, max) = (square.clone().min_dim(1).min_dim(0), square.clone().max_dim(1).max_dim(0));
        [min, max, mean, variance.sqrt()].map(|figure| figure.into_scalar::<f32>())
    };
    time("Burn: min, max, mean and std, reshaped to be accurate", statistics);
    // A time counts only with the right answer: about -1, 1, 0 and 0.577.
    println!("    its answers: {:?}", statistics());
}

/// For a job whose result stays on the device.
fn time_resident<const RANK: usize>(name: &str, device: &Device, job: impl Fn() -> Tensor<RANK>) {
    time(name, || {
        let result = job();
        device.sync().map(|()| result)
    });
}

fn burn_arrays(device: &Device) {
    let [a, b, c] = [(); 3].map(|()| tensor([LEN], device));
    time_resident("Burn: a*b+c, to a new array", device, || a.clone() * b.clone() + c.clone());
    time("Burn: dot", || (a.clone() * b.clone()).sum().into_scalar::<f32>());
    time("Burn: nrm2, unscaled", || (a.clone() * a.clone()).sum().sqrt().into_scalar::<f32>());
    let (square, points) = (a.reshape([1 << 12, 1 << 12]), tensor([LEN / 3, 3], device));
    time_resident("Burn: sum, square, axis 0", device, || square.clone().sum_dim(0));
    time_resident("Burn: sum, square, axis 1", device, || square.clone().sum_dim(1));
    time_resident("Burn: sum, n x 3, axis 1", device, || points.clone().sum_dim(1));
    let vector = tensor([1 << 12, 1], device);
    time_resident("Burn: matrix x vector", device, || square.clone().matmul(vector.clone()));
    let lengths = || (square.clone() * square.clone()).sum_dim(1).sqrt();
    time_resident("Burn: l2_normalize, rows of 4096", device, || square.clone() / lengths());
}

fn burn_gemm(device: &Device) {
    let (a, b) = (tensor([1024, 1024], device), tensor([1024, 1024], device));
    time_resident("Burn: GEMM f32 1024³", device, || a.clone().matmul(b.clone()));
}

fn oxigdal() -> Result<(), Box<dyn std::error::Error>> {
    let context = pollster::block_on(GpuContext::new())?;
    let kernel = ReductionKernel::new(&context, ReductionOp::Sum)?;
    // It panics from 2^24 elements on.
    for (name, len) in [("oxigdal-gpu: sum of 2^24 - 256 f32", LEN - 256), ("oxigdal-gpu: sum of 1,024 f32", 1024)] {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let buffer = GpuBuffer::from_data(&context, &uniform(len), usage)?;
        kernel.execute_blocking(&buffer, ReductionOp::Sum)?;
        time(name, || kernel.execute_blocking(&buffer, ReductionOp::Sum));
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let wants = |name: &str| chosen.is_empty() || chosen.iter().any(|choice| choice == name);
    let device = Device::wgpu(DeviceKind::default());
    if wants("reduce") {
        burn_reductions(&device);
    }
    if wants("arrays") {
        burn_arrays(&device);
    }
    if wants("gemm") {
        burn_gemm(&device);
    }
    if wants("oxigdal") {
        oxigdal()?;
    }
    Ok(())
}
