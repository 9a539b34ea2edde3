//! Running a whole-array reduction, to a host value or to an array.

use super::partial::{Kind, Partial, Reduction};
use super::tree::Partials;
use super::{cpu, gpu};
use crate::context::Side;
use crate::cpu::Cpu;
use crate::exec::{Call, CpuSource, Source, Target};
use crate::gpu::Gpu;
use crate::kernels::stats::{ExactTotal, Tally, Terms, exact_total};
use crate::numeric::Lane;
use crate::{DynArray, Error, Result, Scalar};

#[derive(Debug, Clone)]
pub(super) struct Request {
    pub(super) array: DynArray,
    pub(super) kind: Kind,
    pub(super) skip_nan: bool,
    pub(super) exact: bool,
}

impl Request {
    pub(super) fn new(array: &DynArray, kind: Kind) -> Request {
        Request { array: array.clone(), kind, skip_nan: false, exact: false }
    }

    fn reduction(&self) -> Result<Reduction> {
        let lane = self.array.dtype().lane();
        if self.exact && self.kind == Kind::Product && lane.is_float() {
            return Err(Error::Argument("a product of floats has no exact form".into()));
        }
        Ok(Reduction { kind: self.kind, lane, skip_nan: self.skip_nan && lane.is_float() })
    }

    pub(super) fn value(self) -> impl Future<Output = Result<Scalar>> {
        self.array.context().clone().or_on_cpu(move || self.clone().try_value())
    }

    async fn try_value(self) -> Result<Scalar> {
        let reduction = self.reduction()?;
        let mut source = Source::new(&[&self.array], None)?;
        if !matches!(self.kind, Kind::Extreme { indexed: true, .. }) {
            source = source.unordered();
        }
        let float_sum = self.kind == Kind::Sum && reduction.lane.is_float();
        if !float_sum || (reduction.lane == Lane::F32 && !self.exact) {
            let total = total(&source, reduction).await?;
            // An f32 partial sum may overflow where the f64 result would not, and a GPU's NaNs cannot be trusted.
            if total.float_sum.is_finite() {
                return reduction.value(total, false);
            }
        }
        Ok(rounded(exact_total(source, Terms::Values).await?, self.skip_nan).into())
    }

    pub(super) fn array(self) -> Result<DynArray> {
        let reduction = self.reduction()?;
        self.array.check()?;
        if self.exact && self.kind == Kind::Sum && reduction.lane.is_float() {
            return Err(Error::Argument("an exact sum is rounded on the host, so it cannot stay on the device".into()));
        }
        if self.array.is_empty() && matches!(self.kind, Kind::Extreme { .. }) {
            return Err(Error::Empty);
        }
        let gpu_can = |gpu: &Gpu| match (reduction.kind, reduction.lane) {
            (Kind::Sum, Lane::F64) if !gpu.caps.f64 => {
                Err(Error::Unsupported("this GPU has no float64 to finish a sum in; await the sum instead".into()))
            }
            _ => Ok(()),
        };
        let dtype = self.array.dtype().total();
        let call = Call::new("reduce", &[&self.array]).gpu_can(&gpu_can);
        call.create(
            self.array.context(),
            dtype,
            &[],
            crate::exec::in_one_step(move |target, inputs| {
                let source = Source::new(&[&inputs[0]], None)?.unordered();
                match target {
                    Target::Gpu(gpu, output) => Partials::record(gpu, &source, reduction)?.finish(gpu, output),
                    Target::Cpu(cpu, output) => {
                        output.copy_from_slice(&value_now(cpu, &source.on_cpu()?, reduction).stored_bytes(dtype));
                        Ok(())
                    }
                }
            }),
        )
    }
}

async fn total(source: &Source, reduction: Reduction) -> Result<Partial> {
    if source.place("reduce", 2).await? == Side::Gpu {
        return gpu::total(source.context().gpu()?, source, reduction).await;
    }
    let (mut total, on_cpu) = (Partial::IDENTITY, source.on_cpu()?);
    source
        .context()
        .cpu()
        .fold(on_cpu.len(), &|range| cpu::partial(&on_cpu, range, reduction), |part| total.join(part))
        .await;
    Ok(total)
}

/// What the finishing kernel gives: a sum wraps, and the extreme of nothing but skipped NaNs is NaN.
fn value_now(cpu: &Cpu, source: &CpuSource<'_>, reduction: Reduction) -> Scalar {
    if (reduction.kind, reduction.lane) == (Kind::Sum, Lane::F64) {
        let mut tally = Tally::new(source.dtype(0), Terms::Values, None);
        tally.add_now(cpu, source);
        return rounded(tally.host_total(), reduction.skip_nan).into();
    }
    let mut total = Partial::IDENTITY;
    cpu.fold_now(0..source.len(), &|range| cpu::partial(source, range, reduction), |part| total.join(part));
    reduction.value(total, true).unwrap_or(f64::NAN.into())
}

fn rounded(total: ExactTotal, skip_nan: bool) -> f64 {
    ExactTotal { has_nan: total.has_nan && !skip_nan, ..total }.round()
}
