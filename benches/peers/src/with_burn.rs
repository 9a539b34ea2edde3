//! Burn's side of the reductions, the element-wise jobs and GEMM.

use burn::tensor::{Device, DeviceKind, Tensor, TensorData};

use crate::{LEN, time, uniform};

pub fn run(wants: &dyn Fn(&str) -> bool) {
    let device = Device::wgpu(DeviceKind::default());
    for (name, jobs) in [("reduce", reductions as fn(&Device)), ("arrays", arrays), ("gemm", gemm)] {
        if wants(name) {
            jobs(&device);
        }
    }
}

fn tensor<const RANK: usize>(shape: [usize; RANK], device: &Device) -> Tensor<RANK> {
    Tensor::from_data(TensorData::new(uniform(shape.iter().product()), shape), device)
}

fn reductions(device: &Device) {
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

fn arrays(device: &Device) {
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

fn gemm(device: &Device) {
    let (a, b) = (tensor([1024, 1024], device), tensor([1024, 1024], device));
    time_resident("Burn: GEMM f32 1024³", device, || a.clone().matmul(b.clone()));
}
