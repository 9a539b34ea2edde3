//! What no public call shows: a sink with inputs of its own, and the yields of a job.

use std::task::Waker;

use rand::{Rng, SeedableRng};

use super::product::Types;
use super::sink::Sink;
use crate::array::{Layout, Node, Op, Program};
use crate::cpu::Cpu;
use crate::exec::{Call, Target};
use crate::{Array, BinaryOp, Context, DType, Device, Limits, Result, Scalar, Wait};

const TYPES: Types = Types { factors: DType::F32, output: DType::F32 };

fn small_integers(ctx: &Context, shape: &[usize]) -> Result<(Array<f32>, Vec<f32>)> {
    let mut rng = rand::rngs::StdRng::seed_from_u64(shape[0] as u64);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_: usize| rng.random_range(-4..=4) as f32).collect();
    Ok((ctx.array(&values)?.reshape(shape)?, values))
}

#[test]
fn a_sink_can_add_a_bias_and_clip() -> Result<()> {
    for request in [Context::new(Device::Cpu), Context::new(Device::Gpu).limits(Limits::Tiny)] {
        let ctx = request.poison(true).wait()?;
        // One panel; panels of the outputs and of the depth; splits of the depth; a column, which is transposed.
        for [m, n, k] in [[9, 12, 7], [150, 130, 200], [3, 5, 3000], [70, 1, 9]] {
            let ((a, a_values), (b, b_values)) = (small_integers(&ctx, &[m, k])?, small_integers(&ctx, &[k, n])?);
            let (bias, biases) = small_integers(&ctx, &[m, 1])?;
            let mut sink = Sink { scale: None, ..Sink::plain(TYPES, Layout::row_major(&[m, n])) };
            let shift = sink.program.append(bias.broadcast_to([m, n])?.program()?);
            let biased = sink.program.push(Node::new(Op::Binary(BinaryOp::Add), DType::F32, &[0, shift]));
            let zero = sink.program.append(&Program::constant(DType::F32, Scalar::Float(0.0)));
            sink.program.push(Node::new(Op::Binary(BinaryOp::Maximum), DType::F32, &[biased, zero]));
            let c = Call::new("layer", &[&a, &b, &bias]).create(&ctx, DType::F32, &[m, n], super::job(sink, k))?;

            let expected = (0..m * n).map(|at| {
                let terms = (0..k).map(|depth| a_values[at / n * k + depth] * b_values[depth * n + at % n]);
                (terms.sum::<f32>() + biases[at / n]).max(0.0)
            });
            assert!(c.typed::<f32>()?.to_vec().wait()?.into_iter().eq(expected), "{m} x {n} x {k} on {ctx:?}");
        }
    }
    Ok(())
}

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
