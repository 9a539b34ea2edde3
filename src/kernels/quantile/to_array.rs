//! Quantiles that stay on the device.

use super::QuantileSearch;
use super::gpu::{Selection, max_quantiles, settled};
use super::method::check_probabilities;
use super::radix::{first_rule, idle_bits};
use super::ranking::{Ranking, Wanted};
use crate::context::Side;
use crate::cpu::split;
use crate::exec::{Call, Target};
use crate::gpu::{Buffer, Gpu};
use crate::kernels::Sample;
use crate::kernels::histogram::part::check_len;
use crate::kernels::histogram::pass::Parameters;
use crate::kernels::histogram::stage::{STAGE_SIZE, Stage, Text, text};
use crate::kernels::histogram::{Passes, operations_to_search};
use crate::kernels::reduce::cpu::{store, word_of};
use crate::kernels::reduce::gpu::bound_bytes;
use crate::numeric::{KeyRange, Lane};
use crate::{DType, DynArray, DynViewMut, Error, Request, Result, Scalar};

static INTERPOLATE: Text = text!(
    "quantile/interpolate",
    "quantile/position",
    "quantile/buckets",
    "lib/double",
    "lib/double_convert",
    "lib/wide"
);

impl<V, A> Request<V, Ranking<A>> {
    /// Leaves the result on the device, so that nothing waits: quantiles along one axis, and the median with none.
    ///
    /// They are the host's values, as `f64`, or rounded to `f32` for floats of up to 32 bits. No values give NaN.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless every probability is from 0 to 1, and [`Error::TooLarge`] for 2^32 elements or more
    /// under [`Device::Gpu`](crate::Device::Gpu).
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[4.0f32, 1.0, f32::NAN, 2.0])?;
    /// let centred = &x - &x.median().to_array()?;
    /// assert_eq!(centred.quantiles(&[0.0, 0.75]).to_array()?.to_vec().wait()?, [-1.0, 1.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn to_array(self) -> Result<A> {
        self.array().and_then(self.options.as_array)
    }

    /// Writes that array to `destination`, as [`DynViewMut::assign`] does.
    pub fn write_to<'a>(self, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
        let result = self.array()?;
        drop(self);
        destination.into().assign(result)
    }

    fn array(&self) -> Result<DynArray> {
        to_array(&Sample::of(&self.subject.clone().for_statistics()?)?, self.options.wanted.clone())
    }
}

fn result_type(dtype: DType) -> DType {
    if dtype.lane() == Lane::F32 { DType::F32 } else { DType::F64 }
}

fn to_array(sample: &Sample, wanted: Wanted) -> Result<DynArray> {
    check_probabilities(&wanted.probabilities)?;
    let (dtype, len, nodata) = (sample.array.dtype(), sample.array.len(), sample.nodata);
    let shape = if wanted.is_median { vec![] } else { vec![wanted.probabilities.len()] };
    // About a pass for every 16 bits.
    let operations = operations_to_search(wanted.probabilities.len()) * dtype.size().div_ceil(2) as u64;
    Call::new("quantiles", &sample.parts())
        .operations(operations.saturating_mul(len as u64))
        .gpu_can(&|_| check_len(len))
        .create(sample.array.context(), result_type(dtype), &shape, move |target, parts| {
            let wanted = wanted.clone();
            Box::pin(async move {
                match target {
                    Target::Gpu(gpu, out) => on_gpu(gpu, parts, nodata, &wanted, out).await,
                    Target::Cpu(_, out) => on_cpu(Passes::within(Side::Cpu, parts, nodata)?, &wanted, out).await,
                }
            })
        })
}

async fn on_cpu(passes: Passes, wanted: &Wanted, out: &mut [u8]) -> Result<()> {
    let dtype = passes.source.dtype(0);
    let search = QuantileSearch::new(dtype, &wanted.probabilities, wanted.method)?;
    let rule = first_rule(dtype, Some(passes.source.len()));
    let values = match wanted.complete(search, passes, rule).await {
        Err(Error::Empty) => vec![f64::NAN; wanted.probabilities.len()],
        values => values?,
    };
    let words: Vec<u64> = values.into_iter().map(|value| word_of(Scalar::Float(value))).collect();
    store(result_type(dtype), &words, out);
    Ok(())
}

async fn on_gpu(gpu: &Gpu, parts: &[DynArray], nodata: Option<KeyRange>, wanted: &Wanted, out: &Buffer) -> Result<()> {
    let passes = match settled(&Vec::from_iter(parts), nodata).await? {
        Some(passes) => passes,
        None => Passes::within(Side::Gpu, parts, nodata)?,
    };
    let dtype = passes.source.dtype(0);
    for results in split(0..wanted.probabilities.len(), max_quantiles(gpu)) {
        let Selection { lane, places, started, buckets } =
            Selection::record(gpu, &passes, &wanted.probabilities[results.clone()], wanted.method)?;
        let (bytes, first) = bound_bytes(gpu, out, results, result_type(dtype).size());
        let (searched, first_cell, shift) = (places.len() as u32, first as u32, idle_bits(dtype));
        let mut parameters = Parameters { searched, first_cell, shift, ..Parameters::default() };
        parameters.ranges[0][0] = wanted.is_median.into();
        let order = gpu.upload(bytemuck::cast_slice(&places))?;
        let buffers = [buckets.read(), started.read(), order.read(), out.write_range(bytes)];
        Stage { text: &INTERPOLATE, lane }.run(gpu, places.len().div_ceil(STAGE_SIZE), parameters, &buffers)?;
    }
    Ok(())
}
