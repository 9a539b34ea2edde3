//! Sparse products within a device's limits of bindings and of work.

use treefold::{Context, Device, Error, Limits, Result, Wait, wgpu};

use crate::support::{device_within, request};

/// A matrix of ones with rows of these lengths, times ones.
fn row_sums(ctx: &Context, lengths: &[usize]) -> Result<Vec<f32>> {
    let entries = lengths.iter().enumerate().flat_map(|(row, &length)| (0..length).map(move |column| (row, column)));
    let ((rows, columns), width): ((Vec<_>, Vec<_>), _) = (entries.unzip(), *lengths.iter().max().unwrap());
    let matrix = ctx.sparse_coo([lengths.len(), width], &rows, &columns, &vec![1f32; rows.len()])?;
    matrix.matmul(ctx.array(vec![1f32; width])?)?.typed::<f32>()?.to_vec().wait()
}

#[test]
fn a_device_with_few_bindings_multiplies_what_it_can_and_names_its_limit_otherwise() {
    let (even, skewed) = (vec![3; 50], [vec![1; 49], vec![2000]].concat());
    for allowed in 4..=7 {
        let required_limits =
            wgpu::Limits { max_storage_buffers_per_shader_stage: allowed, ..wgpu::Limits::downlevel_defaults() };
        let (device, queue) = device_within(required_limits);
        let ctx = Context::from_wgpu(device, queue).unwrap();
        for (lengths, needed) in [(&even, 5), (&skewed, 7)] {
            match row_sums(&ctx, lengths) {
                Ok(sums) if allowed >= needed => assert!(sums.iter().zip(lengths).all(|(&sum, &n)| sum == n as f32)),
                Err(Error::Unsupported(message)) if allowed < needed => {
                    assert!(message.contains(&format!("{needed} storage buffers, and the device allows {allowed}")));
                }
                outcome => panic!("{needed} of {allowed} bindings: {outcome:?}"),
            }
        }
    }
}

#[test]
fn queued_products_fill_submits_by_the_memory_that_they_gather() {
    let ctx = request(Device::Gpu).limits(Limits::Tiny).wait().unwrap();
    let diagonal: Vec<usize> = (0..4000).collect();
    let identity = ctx.sparse_coo([4000, 4000], &diagonal, &diagonal, &vec![1f32; 4000]).unwrap();
    let (x, mut y) = (ctx.full([4000], 2f32).unwrap(), ctx.full([4000], 0f32).unwrap());
    ctx.spmv(&identity, &x).run(&mut y).unwrap();
    let before = ctx.counters().submits;
    (0..20).for_each(|_| ctx.spmv(&identity, &x).run(&mut y).unwrap());
    // These limits give a submit 512 KiB of traffic, and a product takes 300.
    assert!(ctx.counters().submits - before >= 10, "{:?}", ctx.counters());
    assert_eq!(y.to_vec().wait(), Ok(vec![2.0; 4000]));
}
