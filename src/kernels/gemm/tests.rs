//! What no public call shows: the yields of a job.

use std::task::Waker;

use super::product::Types;
use super::sink::Sink;
use crate::array::Layout;
use crate::cpu::Cpu;
use crate::exec::Target;
use crate::{Context, DType, Device, Result, Wait};

const TYPES: Types = Types { factors: DType::F32, output: DType::F32 };

#[test]
fn long_products_of_every_shape_yield_and_short_ones_do_not() -> Result<()> {
    let ctx = Context::new(Device::Cpu).wait()?;
    let yields = |a: &[usize], b: &[usize], c: &[usize]| -> Result<usize> {
        let ones = |shape: &[usize]| ctx.array(vec![1f32; shape.iter().product()])?.reshape(shape);
        let (factors, depth) = ([ones(a)?.into_dyn(), ones(b)?.into_dyn()], a[a.len() - 1]);
        let mut output = vec![f32::NAN; c.iter().product()];
        let target = Target::Cpu(&Cpu::Inline, bytemuck::cast_slice_mut(&mut output));
        let mut job = Box::pin(super::multiply(target, &factors, Sink::plain(TYPES, Layout::row_major(c)), depth));
        let mut cx = std::task::Context::from_waker(Waker::noop());
        let yields = (0..).take_while(|_| job.as_mut().poll(&mut cx).is_pending()).count();
        drop(job);
        assert!(output.iter().all(|&sum| sum == depth as f32), "{a:?} x {b:?}");
        Ok(yields)
    };
    assert_eq!(yields(&[100, 100], &[100, 100], &[100, 100])?, 0);
    assert!(yields(&[1024, 1024], &[1024, 1024], &[1024, 1024])? >= 3);
    // Few steps, since each packs B.
    #[cfg(feature = "cpu-gemm")]
    assert!((4..=8).contains(&yields(&[2048, 2048], &[2048, 2048], &[2048, 2048])?));
    assert!(yields(&[6000, 2], &[2, 6000], &[6000, 6000])? >= 2);
    assert!(yields(&[1, 6000], &[6000, 6000], &[1, 6000])? >= 2);
    assert!(yields(&[16, 1 << 20], &[1 << 20, 16], &[16, 16])? >= 2);
    // Many rounds, each of them short.
    assert!(yields(&[700, 1, 3, 3], &[700, 3, 3], &[700, 700, 3, 3])? >= 2);
    Ok(())
}
