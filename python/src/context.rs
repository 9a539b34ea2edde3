//! Contexts, and the calls that make arrays.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use treefold::{Bins, Device, DeviceInfo, DynArray, SelfTestCheck};

use crate::cell::{Array, Handle};
use crate::convert::{Bytes, Number};
use crate::error::{Result, invalid};
use crate::fork::{self, Local};
use crate::part::{BinsArgument, Nodata, Part};
use crate::summaries::{Histogram, QuantileSearch, QuantileTally, Summary};
use crate::wait::{Interruptible, run, wait};

#[pyclass(frozen, module = "treefold._native")]
pub struct Context(pub Local<treefold::Context>);

/// These three have the fields of the classes of the same names in `_reports.py`, in order.
type DeviceInfoFields = (&'static str, String, &'static str, String, &'static str, bool);
type SelfTestCheckFields = (String, String, Option<String>);
type TunedKernelFields = (&'static str, String, Option<f64>, f64, usize, usize);

fn describe(info: &DeviceInfo) -> DeviceInfoFields {
    (info.kind(), info.name().into(), info.backend(), info.driver().into(), info.class().name(), info.is_software())
}

#[pyfunction]
pub fn adapters(py: Python<'_>) -> Result<Vec<DeviceInfoFields>> {
    fork::usable(Device::Gpu)?;
    wait(py, async { Ok::<_, treefold::Error>(treefold::Context::adapters().await.iter().map(describe).collect()) })
}

#[pyfunction]
pub fn distinct_adapters(py: Python<'_>) -> Result<Vec<(usize, DeviceInfoFields)>> {
    fork::usable(Device::Gpu)?;
    let adapters = wait(py, async { Ok::<_, treefold::Error>(treefold::Context::distinct_adapters().await) })?;
    Ok(adapters.iter().map(|(index, info)| (*index, describe(info))).collect())
}

#[derive(FromPyObject)]
enum Adapter {
    Index(usize),
    Name(String),
}

impl Context {
    fn make(
        &self,
        py: Python<'_>,
        make: impl FnOnce(&treefold::Context) -> treefold::Result<DynArray> + Send,
    ) -> Result<Array> {
        let context = self.0.get()?;
        Array::made(py, || make(context))
    }
}

#[pymethods]
impl Context {
    #[new]
    fn new(
        py: Python<'_>,
        device: &str,
        adapter: Option<Adapter>,
        worker: Option<usize>,
        threads: Option<usize>,
        pipeline_cache: Option<PathBuf>,
    ) -> Result<Self> {
        // Always a pool of its own: rayon's global one would not survive a fork.
        let threads = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, Into::into));
        let mut request = treefold::Context::new(fork::usable(device.parse()?)?).threads(threads);
        request = match adapter {
            Some(Adapter::Index(index)) => request.adapter_index(index),
            Some(Adapter::Name(name)) => request.adapter_name(name),
            None => request,
        };
        if let Some(number) = worker {
            request = request.worker(number);
        }
        if let Some(folder) = pipeline_cache {
            request = request.pipeline_cache(folder);
        }
        Ok(Context(Local::new(wait(py, request)?)))
    }

    fn device(&self) -> Result<&'static str> {
        Ok(self.0.get()?.device().name())
    }

    fn device_info(&self, py: Python<'_>) -> Result<DeviceInfoFields> {
        self.0.get().map(|context| py.detach(|| describe(context.device_info())))
    }

    fn counters<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        let (counters, dict) = (self.0.get()?.counters(), PyDict::new(py));
        macro_rules! copy {
            ($($field:ident),*) => { $(dict.set_item(stringify!($field), counters.$field)?;)* };
        }
        copy!(gpu_calls, cpu_calls, pipeline_hits, pipeline_misses, pipelines_cached, buffers_created);
        copy!(bytes_requested, bytes_in_use, bytes_pooled, bytes_uploaded, bytes_downloaded, dispatches, submits);
        Ok(dict)
    }

    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        wait(py, self.0.get()?.synchronize())
    }

    fn flush(&self, py: Python<'_>) -> Result<()> {
        self.0.get().map(|context| py.detach(|| context.flush()))
    }

    fn trim(&self, py: Python<'_>) -> Result<()> {
        self.0.get().map(|context| py.detach(|| context.trim()))
    }

    /// The digest and the checks.
    fn selftest(&self, py: Python<'_>) -> Result<(String, Vec<SelfTestCheckFields>)> {
        let report = wait(py, self.0.get()?.selftest())?;
        let row = |check: &SelfTestCheck| (check.family().into(), check.name().into(), check.failure().map(Into::into));
        Ok((report.digest(), report.checks().iter().map(row).collect()))
    }

    /// The outcome for each kernel, and the file that it went to.
    fn tune(
        &self,
        py: Python<'_>,
        budget: f64,
        save: bool,
        on_progress: Option<Py<PyAny>>,
    ) -> Result<(Vec<TunedKernelFields>, Option<PathBuf>)> {
        let budget =
            Duration::try_from_secs_f64(budget).map_err(|_| invalid(format!("a budget of {budget} seconds")))?;
        let tuning = self.0.get()?.tune().budget(budget).save(save).on_progress(move |progress| {
            let Some(observer) = &on_progress else { return };
            Python::attach(|py| {
                if let Err(error) = observer.call1(py, (progress.kernel, progress.fraction)) {
                    error.write_unraisable(py, None);
                }
            });
        });
        let report = wait(py, tuning)?;
        let row = |kernel: &treefold::TunedKernel| {
            let before = kernel.built_in_time.as_ref().map(Duration::as_secs_f64);
            (
                kernel.kernel,
                kernel.choice.clone(),
                before,
                kernel.best_time.as_secs_f64(),
                kernel.tried,
                kernel.rejected,
            )
        };
        Ok((report.kernels().iter().map(row).collect(), report.path().map(Into::into)))
    }

    fn array(&self, py: Python<'_>, dtype: &str, shape: Vec<usize>, bytes: Bytes, copy: bool) -> Result<Array> {
        self.make(py, |context| match copy {
            true => context.array_from_bytes(dtype.parse()?, &shape, bytes.as_ref()),
            false => context.array_from_owner(dtype.parse()?, &shape, bytes),
        })
    }

    fn full(&self, py: Python<'_>, dtype: &str, shape: Vec<usize>, value: Number) -> Result<Array> {
        self.make(py, |context| context.full_dyn(dtype.parse()?, &shape, value.0))
    }

    fn identity(&self, py: Python<'_>, dtype: &str, order: usize) -> Result<Array> {
        self.make(py, |context| context.identity_dyn(dtype.parse()?, order))
    }

    fn range(&self, py: Python<'_>, dtype: &str, start: Number, stop: Number, step: Number) -> Result<Array> {
        self.make(py, |context| context.range_dyn(dtype.parse()?, start.0, stop.0, step.0))
    }

    fn linspace(&self, py: Python<'_>, dtype: &str, first: f64, last: f64, count: usize) -> Result<Array> {
        self.make(py, |context| context.linspace_dyn(dtype.parse()?, first, last, count))
    }

    fn random(&self, py: Python<'_>, normal: bool, dtype: &str, shape: Vec<usize>, seed: u64) -> Result<Array> {
        let draw = if normal { treefold::Context::normal_dyn } else { treefold::Context::uniform_dyn };
        self.make(py, |context| draw(context, dtype.parse()?, &shape, seed))
    }

    fn join(&self, py: Python<'_>, arrays: Vec<Handle>, axis: isize, new_axis: bool) -> Result<Array> {
        self.make(py, |_| if new_axis { DynArray::stack } else { DynArray::concat }(&Vec::from_iter(arrays.iter().map(|array| &array.0)), axis))
    }

    fn read_matrix_market(&self, py: Python<'_>, path: PathBuf, dtype: &str) -> Result<crate::sparse::Sparse> {
        let (context, dtype) = (self.0.get()?.clone(), dtype.parse()?);
        let named = |error: std::io::Error| std::io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let file = std::fs::File::open(&path).map_err(|error| PyErr::from(named(error)))?;
        run(py, move |interrupted| context.read_matrix_market(Interruptible(file, interrupted), dtype)).map(Into::into)
    }

    fn stats(&self, py: Python<'_>, part: Part, nodata: Option<Nodata>) -> Result<Summary> {
        let context = self.0.get()?;
        wait(py, part.summarise(nodata, |dtype| Ok(context.stats_stream(dtype)))).map(Summary)
    }

    /// `summary` gives bins without a range that of the data.
    fn histogram(
        &self,
        py: Python<'_>,
        part: Part,
        nodata: Option<Nodata>,
        bins: BinsArgument,
        summary: Option<&Summary>,
    ) -> Result<Histogram> {
        let bins = Bins::from(bins);
        let bins = summary.map_or(Ok(bins.clone()), |summary| bins.fit(&summary.0))?;
        let context = self.0.get()?;
        wait(py, part.summarise(nodata, |dtype| context.histogram_stream(dtype, bins))).map(Histogram)
    }

    fn tally(
        &self,
        py: Python<'_>,
        part: Part,
        nodata: Option<Nodata>,
        search: &QuantileSearch,
    ) -> Result<QuantileTally> {
        let (context, search) = (self.0.get()?, &search.0);
        let start = |dtype| match dtype == search.dtype() {
            true => Ok(context.quantile_stream(search)),
            false => Err(treefold::Error::Type(format!("the parts hold both {} and {dtype}", search.dtype()))),
        };
        wait(py, part.summarise(nodata, start)).map(QuantileTally)
    }
}
