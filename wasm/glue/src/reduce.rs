//! Reductions of whole arrays and along axes, and statistics.

use js_sys::Array;
use treefold::{ArgReduceRequest, DynArray, ReduceRequest, Scalar, Segments, TotalRequest};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::convert::{Options, Result, filtered, from_count, from_scalar, numbers, switch, unknown};
use crate::job::{Job, job_of};
use crate::records;

/// Gives a promise of the value, or with the option `onDevice` a handle.
macro_rules! finish {
    ($request:expr, $options:expr) => {{
        let request = switch!($request, $options, "exact" => exact);
        Ok(match $options.flag("onDevice") {
            true => ArrayHandle(request.to_array()?).into(),
            false => job_of(request, |value| from_scalar(Scalar::from(value))).into(),
        })
    }};
}

fn reduction(request: ReduceRequest<Scalar, DynArray>, options: &Options) -> Result<JsValue> {
    finish!(switch!(request, options, "skipNaN" => skip_nan), options)
}

fn total<V: Unpin + 'static>(request: TotalRequest<V, DynArray>, options: &Options) -> Result<JsValue>
where
    Scalar: From<V>,
{
    finish!(request, options)
}

fn position(request: ArgReduceRequest, options: &Options) -> Result<JsValue> {
    Ok(job_of(switch!(request, options, "skipNaN" => skip_nan), from_count).into())
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn reduce(&self, name: &str, options: &Options) -> Result<JsValue> {
        let array = &self.0;
        match name {
            "argmin" => position(array.argmin(), options),
            "argmax" => position(array.argmax(), options),
            "iamin" => position(array.iamin(), options),
            "iamax" => position(array.iamax(), options),
            "countNonzero" => Ok(job_of(array.count_nonzero(), from_count).into()),
            "dot" => total(array.dot(&options.array("other").ok_or_else(|| unknown("other"))?), options),
            "asum" => total(array.asum(), options),
            "nrm2" => total(array.nrm2(), options),
            "norm" => total(array.norm(options.number("p").unwrap_or(2.0)), options),
            "matrixNorm" => total(array.matrix_norm(options.text("norm").unwrap_or_default().parse()?), options),
            _ => reduction(array.reduce(name.parse()?), options),
        }
    }

    /// `parameter` is the `ddof` of a variance or the `p` of a norm.
    pub fn along(&self, name: &str, axes: &[isize], parameter: f64, options: &Options) -> Result<ArrayHandle> {
        let along = switch!(self.0.along(axes), options, "keepdims" => keepdims, "skipNaN" => skip_nan);
        Ok(ArrayHandle(along.apply(name.parse()?, parameter)?))
    }

    pub fn stats(&self, options: &Options) -> Job {
        job_of(filtered!(self.0.stats(), options), |summary| records::summary(&summary))
    }

    /// Each segment is a list of numbers: the start, end and weight of one run after another.
    #[wasm_bindgen(js_name = segmentedStats)]
    pub fn segmented_stats(&self, segments: &Array, options: &Options) -> Result<Job> {
        let runs = |segment: JsValue| -> Vec<_> {
            let run = |&[start, end, weight]: &[f64; 3]| (start as usize..end as usize, weight);
            numbers(&segment).as_chunks().0.iter().map(run).collect()
        };
        let segments = Segments::from_runs(segments.iter().map(runs))?;
        let request = filtered!(self.0.segmented_stats(&segments), options);
        Ok(job_of(request, |summaries| summaries.iter().map(records::weighted).collect::<Array>().into()))
    }
}
