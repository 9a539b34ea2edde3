//! Reductions and statistics: of whole arrays, along axes and by segments.

use js_sys::Array;
use treefold::{Along, DType, DynArray, Reducing, ReductionOp, Request, Scalar, Segments};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::ContextHandle;
use crate::convert::{Options, Result, filtered, from_count, from_scalar, numbers, object, switch};
use crate::job::{Job, job_of};
use crate::linear::required;
use crate::records;

/// Gives the job of the value, or with the option `onDevice` a handle.
pub fn deliver<V: Send + 'static>(
    request: Request<V, Reducing<DynArray>>,
    options: &Options,
    convert: fn(V) -> JsValue,
) -> Result<JsValue> {
    let request = switch!(filtered!(request, options), options, "skipNaN" => skip_nan, "exact" => exact);
    Ok(match options.flag("onDevice") {
        true => ArrayHandle(request.to_array()?).into(),
        false => job_of(request, convert).into(),
    })
}

/// One output stands alone, and several make a list.
fn outputs(values: Vec<Scalar>) -> JsValue {
    match values[..] {
        [value] => from_scalar(value),
        _ => values.into_iter().map(from_scalar).collect::<Array>().into(),
    }
}

/// In the option `segments`, each is a list of numbers: the start, end and weight of one run after another.
pub fn segments(options: &Options) -> Result<Segments> {
    let runs = |segment: JsValue| -> Vec<_> {
        let run = |&[start, end, weight]: &[f64; 3]| (start as usize..end as usize, weight);
        numbers(&segment).as_chunks().0.iter().map(run).collect()
    };
    Ok(Segments::from_runs(options.list("segments").unwrap_or_default().iter().map(runs))?)
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn reduce(&self, name: &str, options: &Options) -> Result<JsValue> {
        let array = &self.0;
        match name {
            "iamin" => deliver(array.iamin(), options, from_count),
            "iamax" => deliver(array.iamax(), options, from_count),
            "dot" => deliver(array.dot(&required(options, "other")?), options, from_scalar),
            "asum" => deliver(array.asum(), options, from_scalar),
            "matrixNorm" => {
                deliver(array.matrix_norm(options.text("norm").unwrap_or_default().parse()?), options, JsValue::from)
            }
            _ => deliver(array.apply(name.parse()?, options.number("parameter").unwrap_or(0.0)), options, outputs),
        }
    }

    #[wasm_bindgen(js_name = reduceAlong)]
    pub fn reduce_along(&self, name: &str, parameter: f64, options: &Options) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.along(options)?.apply(name.parse()?, parameter)?))
    }

    pub fn stats(&self, options: &Options) -> Job {
        job_of(filtered!(self.0.stats(), options), |summary| records::summary(&summary))
    }

    #[wasm_bindgen(js_name = segmentedStats)]
    pub fn segmented_stats(&self, options: &Options) -> Result<Job> {
        Ok(job_of(filtered!(self.0.segmented_stats(&segments(options)?), options), records::weighted_list))
    }

    /// The options name the `axes`, or else the `segments`.
    pub(crate) fn along(&self, options: &Options) -> Result<Along<DynArray>> {
        let along = match options.numbers("axes") {
            Some(axes) => self.0.along(Vec::from_iter(axes.iter().map(|&axis| axis as isize))),
            None => self.0.by_segments(&segments(options)?),
        };
        Ok(switch!(filtered!(along, options), options, "keepdims" => keepdims, "skipNaN" => skip_nan, "exact" => exact))
    }
}

/// The crate's table, from which the build writes the methods and their types. Its part is not shipped.
#[wasm_bindgen(js_name = tableOfReductions)]
pub fn table(context: &ContextHandle) -> Result<Array> {
    let sample = |dtype| context.0.full_dyn(dtype, &[1], Scalar::Bool(true));
    let (integers, floats) = (sample(DType::U8)?, sample(DType::F32)?);
    let describe = |op: &ReductionOp| {
        let fixed = op.result_type(&integers).ok().filter(|&dtype| op.result_type(&floats) == Ok(dtype));
        object(&[
            ("name", op.name().into()),
            ("description", op.description().into()),
            ("parameter", op.parameter().map(|(name, _)| name).into()),
            ("byDefault", op.parameter().map(|(_, default)| default).into()),
            ("outputs", from_count(op.outputs() as u64)),
            ("dtype", fixed.map(DType::name).into()),
        ])
    };
    Ok(ReductionOp::ALL.iter().map(describe).collect())
}
