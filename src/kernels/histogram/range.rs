//! Even edges from the least value to the greatest, as an array, with no host between the passes.

use super::bins::even_edges;
use super::numbers;
use super::pass::{Finder, Parameters, Pass, ends, key_words};
use super::rule::operations_to_search;
use super::stage::{STAGE_SIZE, Stage, Text, text};
use crate::exec::{Call, Target};
use crate::gpu::{Buffer, Gpu};
use crate::kernels::reduce::operators::min_max::min_max;
use crate::kernels::reduce::{Lines, Options, Reduction, along_lines};
use crate::numeric::{KeyRange, Lane};
use crate::{DType, DynArray, Error, Result, Scalar};

static EDGES: Text = text!("histogram/edges", "lib/double", "lib/double_convert", "lib/double_divide", "lib/wide");
static STARTS: Text = text!("histogram/starts", "lib/double", "lib/double_convert", "lib/wide");
static GUESS: Text = text!("histogram/rule_guess");

/// The edges of `bins` bins over the values of an array that is not empty. An infinite value makes them all NaN.
pub(super) fn edges_of(array: &DynArray, bins: usize) -> Result<DynArray> {
    let Reduction { input, mut operator, .. } = min_max(array, Options { skip_nan: true, ..Options::default() })?;
    let lane = array.dtype().lane();
    operator.result = match lane {
        Lane::U32 => DType::U32,
        Lane::I32 => DType::I32,
        _ => array.dtype().total(),
    };
    let extremes = along_lines(Lines::new(&input, 0..input.ndim()), operator)?;
    let call = Call::new("histogram_edges", &[&extremes]).operations(8 * bins as u64);
    call.gpu_can(&|gpu| check_edges_fit(gpu, bins)).create(
        array.context(),
        DType::F64,
        &[bins + 1],
        move |target, inputs| {
            Box::pin(async move {
                let (dtype, extremes) = (inputs[0].dtype(), &inputs[0].stored()?.storage);
                match target {
                    Target::Gpu(gpu, out) => {
                        let parameters = Parameters { searched: bins as u32, ..Parameters::default() };
                        let buffers = [extremes.buffer(gpu)?.read(), out.write()];
                        Stage { text: &EDGES, lane }.run(gpu, (bins + 1).div_ceil(STAGE_SIZE), parameters, &buffers)
                    }
                    Target::Cpu(_, out) => {
                        let (low, high) = extremes.host()?[..2 * dtype.size()].split_at(dtype.size());
                        let [low, high] = [low, high].map(|bytes| Scalar::from_stored_bytes(bytes, dtype).to_f64());
                        out.copy_from_slice(bytemuck::cast_slice(&edges_between(low, high, bins)?));
                        Ok(())
                    }
                }
            })
        },
    )
}

/// The extremes of no values are NaN or out of order.
fn edges_between(low: f64, high: f64, bins: usize) -> Result<Vec<f64>> {
    match low <= high {
        true if low.is_infinite() || high.is_infinite() => Ok(vec![f64::NAN; bins + 1]),
        true => even_edges(bins, low, high),
        false => even_edges(bins, 0.0, 1.0),
    }
}

pub(super) fn check_edges_fit(gpu: &Gpu, bins: usize) -> Result<()> {
    let limit = gpu.caps.max_binding / 8 - 1;
    match bins as u64 <= limit {
        true => Ok(()),
        false => {
            Err(Error::TooLarge(format!("{bins} bins exceed the {limit} whose edges one binding of this device holds")))
        }
    }
}

/// The pass that has a cell for each bin between the edges of [`edges_of`].
pub(super) fn pass_between(gpu: &Gpu, edges: &Buffer, bins: usize, lane: Lane, nodata: KeyRange) -> Result<Pass> {
    let bounds = gpu.zeroed(4 * (bins * key_words(lane) + 2) as u64)?;
    let mut parameters = Parameters { nodata: ends(nodata), searched: bins as u32, ..Parameters::default() };
    parameters.ranges[0] = ends(numbers(lane));
    Stage { text: &STARTS, lane }.run(gpu, bins.div_ceil(STAGE_SIZE), parameters, &[edges.read(), bounds.write()])?;
    Ok(Pass {
        finder: Finder::Decided { text: &GUESS, few: 0 },
        parameters,
        operations: operations_to_search(bins),
        bounds,
    })
}
