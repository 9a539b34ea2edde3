//! lampshade's side of the scan and the sort. Both take `u32`.

use lampshade::{Context, Scanner, Sorter};
use wgpu::util::DeviceExt;

use crate::{LEN, time, uniform};

pub fn run() -> Result<(), Box<dyn std::error::Error>> {
    let context = pollster::block_on(Context::init())?;
    let keys = uniform(LEN).into_iter().map(|value| value.to_bits().wrapping_mul(0x9e37_79b9));
    let contents = &Vec::from_iter(keys.flat_map(u32::to_ne_bytes));
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let buffer =
        || context.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
    let (input, output) = (buffer(), buffer());
    let finish = |issued: Result<(), lampshade::Error>| {
        issued.expect("lampshade takes these buffers");
        context.device.poll(wgpu::PollType::wait_indefinitely()).expect("the device works")
    };
    let (mut scanner, mut sorter) = (Scanner::from_context(&context), Sorter::from_context(&context));
    time("lampshade: scan of 2^24 u32", || finish(scanner.scan_gpu_to_gpu(&input, &output, LEN as u32)));
    time("lampshade: sort of 2^22 u32", || finish(sorter.sort_gpu_to_gpu(&input, &output, LEN as u32 / 4)));
    Ok(())
}
