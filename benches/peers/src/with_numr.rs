//! numr's side of the softmax and the scan.

use numr::prelude::*;

use crate::{LEN, time, uniform};

pub fn run() -> Result<()> {
    let device = WgpuDevice::new(0);
    let client = WgpuRuntime::default_client(&device);
    let tensor = |shape: &[usize]| Tensor::<WgpuRuntime>::from_slice(&uniform(LEN), shape, &device);
    let (square, line) = (tensor(&[1 << 12, 1 << 12])?, tensor(&[LEN])?);
    let finish = |result: Result<Tensor<WgpuRuntime>>| {
        client.synchronize();
        result.expect("numr takes this tensor")
    };
    time("numr: softmax of 4096²", || finish(client.softmax(&square, -1)));
    time("numr: cumsum of 2^24 f32", || finish(client.cumsum(&line, 0)));
    Ok(())
}
