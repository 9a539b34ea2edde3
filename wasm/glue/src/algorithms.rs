//! Gathers, scatters, scans, sorts, compaction, the statistics of groups, the softmax, the covariance and windows.
//!
//! The build moves all that only these exports reach to `algorithms.wasm`.

use js_sys::Array;
use treefold::{Along, Compacting, Context, DynArray, Element, Request};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::ContextHandle;
use crate::convert::{Options, Result, filtered, operand, set, switch, take_array, unknown};
use crate::job::{Job, job_of};
use crate::linear::required;
use crate::order::bins;
use crate::records;
use crate::reduce::segments;
use crate::wgsl::WgslReductionHandle;
use crate::windows;

/// What becomes a handle, or lists of them.
trait Arrays {
    fn handles(self) -> JsValue;
}

impl Arrays for DynArray {
    fn handles(self) -> JsValue {
        ArrayHandle(self).into()
    }
}

impl<T: Element> Arrays for treefold::Array<T> {
    fn handles(self) -> JsValue {
        self.into_dyn().handles()
    }
}

impl<A: Arrays, B: Arrays> Arrays for (A, B) {
    fn handles(self) -> JsValue {
        Array::of2(&self.0.handles(), &self.1.handles()).into()
    }
}

impl<A: Arrays> Arrays for Vec<A> {
    fn handles(self) -> JsValue {
        self.into_iter().map(A::handles).collect::<Array>().into()
    }
}

/// From now on a GPU sorts for the mode.
#[wasm_bindgen(js_name = algorithmsLink)]
pub fn link() {
    treefold::link_sorting();
}

fn axis_of(options: &Options) -> isize {
    options.number("axis").unwrap_or(0.0) as isize
}

fn values_of(options: &Options) -> treefold::Operand {
    operand(&options.get("values").unwrap_or_default())
}

/// The option `indices`: a handle, or the `dtype`, `length` and `bytes` of a list.
fn indices_of(context: &Context, options: &Options) -> Result<DynArray> {
    let given = options.get("indices").unwrap_or_default();
    if let Some(array) = take_array(&given) {
        return Ok(array);
    }
    let list: &Options = given.unchecked_ref();
    let (dtype, length) = (list.text("dtype").unwrap_or_default(), list.count("length").unwrap_or(0));
    let bytes = list.get("bytes").unwrap_or_default();
    Ok(ContextHandle(context.clone()).array(&dtype, &[length], bytes.unchecked_ref())?.0)
}

/// The job of the result, or with the option `atMost` the result and its true length.
fn compacted<A: Arrays + Send + 'static>(request: Request<A, Compacting<A>>, options: &Options) -> Result<JsValue> {
    let request = filtered!(request, options);
    Ok(match options.count("atMost") {
        Some(room) => request.at_most(room)?.handles(),
        None => job_of(request, A::handles).into(),
    })
}

/// Gives handles, or a job. All arguments but the array are among the options.
#[wasm_bindgen(js_name = algorithmsCall)]
pub fn call(ArrayHandle(array): ArrayHandle, name: &str, options: &Options) -> Result<JsValue> {
    let (axis, count) = (axis_of(options), options.count("count").unwrap_or(0));
    let (indices, other) = (|| indices_of(array.context(), options), || required(options, "other"));
    Ok(match name {
        "take" => array.take(indices()?, axis)?.handles(),
        "takeAlongAxis" => array.take_along_axis(indices()?, axis)?.handles(),
        "scatterAdd" => array.scatter_add(indices()?, values_of(options), axis)?.handles(),
        "scatterAddAlongAxis" => array.scatter_add_along_axis(indices()?, values_of(options), axis)?.handles(),
        "checkIndices" => job_of(array.check_indices(count), |()| JsValue::UNDEFINED).into(),
        "ravelIndices" => ravelled(options)?.handles(),
        "compress" => compacted(array.compress(other()?, axis), options)?,
        "filter" => compacted(array.filter(other()?), options)?,
        "nonzero" => compacted(array.nonzero(), options)?,
        "flatNonzero" => compacted(array.flat_nonzero(), options)?,
        "unique" => compacted(array.unique(), options)?,
        "sort" => array.sort(axis)?.handles(),
        "sortDescending" => array.sort_descending(axis)?.handles(),
        "argsort" => array.argsort(axis)?.handles(),
        "argsortDescending" => array.argsort_descending(axis)?.handles(),
        "sortPairs" => array.sort_pairs(other()?, axis)?.handles(),
        "topK" => array.top_k(count, axis)?.handles(),
        "bottomK" => array.bottom_k(count, axis)?.handles(),
        "searchsorted" => array.searchsorted(other()?, options.parsed("side")?.unwrap_or_default())?.handles(),
        "cumsum" => array.cumsum(axis)?.handles(),
        "cumprod" => array.cumprod(axis)?.handles(),
        "cummin" => array.cummin(axis)?.handles(),
        "cummax" => array.cummax(axis)?.handles(),
        "softmax" => array.softmax(axis)?.handles(),
        "covariance" => array.covariance(axis, count as u64)?.handles(),
        "scan" => {
            let op = options.text("operator").unwrap_or_default().parse()?;
            scan(&array, options)?.apply(op, options.number("parameter").unwrap_or(0.0))?.handles()
        }
        "stats" => {
            let summaries = ArrayHandle(array).along(options)?.stats();
            job_of(summaries, |all| all.iter().map(records::summary).collect::<Array>().into()).into()
        }
        _ if let Some(result) = windows::call(&array, name, options)? => result.handles(),
        _ => order_statistic(ArrayHandle(array).along(options)?, name, options)?,
    })
}

fn ravelled(options: &Options) -> Result<treefold::Array<i64>> {
    let arrays = Vec::from_iter(options.list("arrays").unwrap_or_default().iter().filter_map(|it| take_array(&it)));
    let shape = Vec::from_iter(options.numbers("shape").unwrap_or_default().iter().map(|&extent| extent as usize));
    Ok(DynArray::ravel_indices(&Vec::from_iter(&arrays), &shape)?)
}

/// The options name the `segments`, or else the `axis`.
fn scan(array: &DynArray, options: &Options) -> Result<treefold::Scan> {
    let scan = match options.get("segments") {
        Some(_) => array.scan_segments(&segments(options)?),
        None => array.scan(axis_of(options)),
    };
    let scan = set!(filtered!(scan, options), options.array("restarts") => restarts);
    Ok(switch!(scan, options, "exclusive" => exclusive, "skipNaN" => skip_nan, "keepType" => keep_type))
}

#[wasm_bindgen(js_name = algorithmsScanWith)]
pub fn scan_with(array: &ArrayHandle, reduction: &WgslReductionHandle, options: &Options) -> Result<ArrayHandle> {
    Ok(ArrayHandle(scan(&array.0, options)?.reduce_with(&reduction.0)?))
}

fn order_statistic(along: Along<DynArray>, name: &str, options: &Options) -> Result<JsValue> {
    // It takes the handle over, so it comes before anything that can fail.
    let weights = options.array("weights");
    let (probabilities, method) = (options.numbers("probabilities").unwrap_or_default(), options.parsed("method")?);
    macro_rules! statistic {
        ($groups:expr) => {
            match (name, method) {
                ("median", _) => $groups.median()?.handles(),
                ("quantiles", None) => $groups.quantiles(&probabilities)?.handles(),
                ("quantiles", Some(method)) => $groups.quantiles_by(&probabilities, method)?.handles(),
                ("mode", _) => $groups.mode()?.handles(),
                ("histogram", _) => $groups.histogram(bins(options).ok_or_else(|| unknown("bins"))?)?.handles(),
                _ => return Err(unknown(name)),
            }
        };
    }
    Ok(match weights.map(|weights| along.clone().weighted(weights)) {
        Some(weighted) => statistic!(weighted),
        None => statistic!(along),
    })
}

/// Writes at once. Unless the option `isRecorded` is set, the job tells of an index out of range, which writes nothing.
#[wasm_bindgen(js_name = algorithmsPut)]
pub fn put(array: &mut ArrayHandle, steps: &Array, along_axis: bool, options: &Options) -> Result<Option<Job>> {
    let context = array.0.context().clone();
    let (mut indices, values, axis) = (indices_of(&context, options)?, values_of(options), axis_of(options));
    let view = array.view_mut(steps)?;
    let position = if axis < 0 { view.shape().len().checked_add_signed(axis) } else { Some(axis as usize) };
    let mut check = None;
    // The crate waits for the CPU's check, and refuses a wrong axis and indices that are no integers.
    if let Some(&extent) = position.and_then(|position| view.shape().get(position))
        && context.wgpu_device().is_some()
        && !options.flag("isRecorded")
        && !indices.dtype().is_float()
    {
        indices = indices.eval()?;
        check = Some(job_of(indices.check_indices(extent), |()| JsValue::UNDEFINED));
        indices = all_or_none(&indices, extent)?;
    }
    if along_axis { view.put_along_axis(indices, values, axis) } else { view.put(indices, values, axis) }?;
    Ok(check)
}

/// The indices, of which none has a value if one is out of range. The device decides that, since nothing can wait for it.
fn all_or_none(indices: &DynArray, extent: usize) -> treefold::Result<DynArray> {
    let is_outside = indices.less(-(extent as i64))?.logical_or(indices.greater_equal(extent as i64)?)?;
    indices.with_mask(is_outside.any().to_array()?.logical_not()?.broadcast_to(indices.shape())?)
}
