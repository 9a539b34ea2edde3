//! The Euclidean norm of a whole array.

mod cpu;
mod gpu;

use crate::context::Side;
use crate::exec::{Call, Source, Target};
use crate::gpu::Gpu;
use crate::kernels::stats::{ExactTotal, Tally, Terms, exact_total};
use crate::numeric::Lane;
use crate::{DType, DynArray, Error, Result};

/// Roughly, for each element.
const OPERATIONS: u64 = 12;

pub(super) async fn value(array: &DynArray, exact: bool) -> Result<f64> {
    let source = Source::new(&[array], None)?.unordered();
    if array.dtype().lane() == Lane::F32 && !exact {
        // Where there is an infinity or a NaN, the exact kernel tells which for certain.
        let squares = squares(&source).await?;
        if squares.is_finite() {
            return Ok(squares.sqrt());
        }
    }
    Ok(root(&exact_total(source, Terms::Squares).await?))
}

async fn squares(source: &Source) -> Result<f64> {
    if source.place("nrm2", OPERATIONS).await? == Side::Gpu {
        return gpu::squares(source.context().gpu()?, source).await;
    }
    let (mut total, on_cpu) = (0.0, source.on_cpu()?);
    source.context().cpu().fold(on_cpu.len(), &|range| cpu::squares(&on_cpu, range), |part| total += part).await;
    Ok(total)
}

fn root(squares: &ExactTotal) -> f64 {
    squares.non_finite().unwrap_or_else(|| squares.finite.round_root(&[]))
}

/// The norm of floats, as an array with no axes.
pub(super) fn array(array: &DynArray) -> Result<DynArray> {
    let dtype = array.dtype().total();
    let gpu_can = |gpu: &Gpu| match dtype == DType::F64 && !gpu.caps.f64 {
        true => Err(Error::Unsupported("this GPU has no float64 to finish a norm in; await the norm instead".into())),
        false => Ok(()),
    };
    Call::new("nrm2", &[array]).gpu_can(&gpu_can).create(
        array.context(),
        dtype,
        &[],
        crate::exec::in_one_step(move |target, inputs| {
            let source = Source::new(&[&inputs[0]], None)?.unordered();
            let (cpu, output) = match target {
                Target::Gpu(gpu, output) => return gpu::norm_into(gpu, &source, output),
                Target::Cpu(cpu, output) => (cpu, output),
            };
            let source = source.on_cpu()?;
            if dtype == DType::F64 {
                let mut tally = Tally::new(dtype, Terms::Squares, None);
                tally.add_now(cpu, &source);
                output.copy_from_slice(&root(&tally.host_total()).to_ne_bytes());
            } else {
                let mut total = 0.0;
                cpu.fold_now(0..source.len(), &|range| cpu::squares(&source, range), |part| total += part);
                output.copy_from_slice(&(total.sqrt() as f32).to_ne_bytes());
            }
            Ok(())
        }),
    )
}
