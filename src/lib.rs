//! WebGPU compute kernels: tree reductions, exact statistics, scans, sorts, filters, norms, GEMM and sparse products.
//!
//! Open a [`Context`], make an [`Array`], and call its methods. Calls that give an array record work and return; calls
//! that give a host value are futures. Without a GPU the same calls run on the CPU.
//!
//! ```
//! use treefold::{Context, Device, Wait};
//!
//! let ctx = Context::new(Device::Auto).wait()?;
//! let heights = ctx.array(&[120.5f32, -9999.0, 98.25, 131.0])?;
//! let summary = heights.stats().nodata(-9999.0).wait()?;
//! assert_eq!((summary.count(), summary.sum()), (3, 349.75));
//! # Ok::<(), treefold::Error>(())
//! ```
//!
//! | For | See |
//! | --- | --- |
//! | Devices | [`Context`], [`ContextRequest`], [`Device`] |
//! | Arrays, views and fused expressions | [`Array`], and [`DynArray`] for all that does not depend on the type; [`ViewMut`], [`s!`] |
//! | Reductions | [`ReductionOp`], [`Request`], [`DynArray::along`], [`DynArray::by_segments`] |
//! | Exact statistics | [`DynArray::stats`], [`DynArray::histogram`], [`DynArray::quantiles`], [`DynArray::segmented_stats`] |
//! | Scans | [`DynArray::cumsum`], [`Scan`] |
//! | Indexing, sorting, compaction | [`DynArray::take`], [`DynArray::put`], [`DynArray::scatter_add`], [`DynArray::sort`], [`DynArray::top_k`], [`DynArray::filter`] |
//! | Filters | [`DynArray::correlate`], [`DynArray::focal`], [`Filter`], [`DynArray::pad`] |
//! | Resampling | [`DynArray::resize`], [`DynArray::sample`], [`Resampling`] |
//! | Data of any size | [`Stream`], [`Summary::merge`], [`QuantileSearch`] |
//! | Norms and vectors | [`DynArray::nrm2`], [`DynArray::dot`], [`Context::axpy`], [`Normalize`] |
//! | Products | [`DynArray::matmul`], [`Context::gemm`], [`SparseMatrix`], [`Context::spmm`] |
//! | Your own operators | [`Context::wgsl_function`], [`Context::wgsl_reduction`] |
//! | A driver's health and speed | [`Context::selftest`], [`Context::tune`] |
//!
//! A type whose name ends in `Request` is a future, and its methods set options. The package's `docs` folder is the
//! manual; `guide.md` there lists the cargo features.

// In the order of the layers: a module imports only from those above it.
mod error;
#[cfg(not(target_arch = "wasm32"))]
mod files;
mod names;
mod task;

mod numeric;

mod cpu;
mod gpu;

mod context;

mod array;

mod exec;

mod kernels;

mod recording;

mod make;

#[cfg(feature = "reduce")]
mod stream;

#[cfg(feature = "selftest")]
mod selftest;
#[cfg(feature = "tune")]
mod tune;

pub use array::{
    Array, BinaryOp, DynArray, DynViewMut, ExactOperandOf, IntoArray, NewShape, Operand, OperandOf, Slice, UnaryOp,
    ViewMut,
};
pub use context::{Context, ContextRequest, CostModel, Counters, Device, Workload};
pub use error::{Error, Result};
#[cfg(feature = "reduce")]
pub use exec::Request;
pub use gpu::{DeviceClass, DeviceInfo, Limits};
#[cfg(feature = "wgpu-31")]
pub use gpu::{Texels, wgpu};
pub use half::{bf16, f16};
#[cfg(feature = "histogram")]
pub use kernels::distribution::{Frequencies, FrequencySearch, Labelled, Weighted};
#[cfg(any(feature = "filter", feature = "resample"))]
pub use kernels::edge::Edge;
pub use kernels::elementwise::{CpuClosure, Operands, WgslFunction, WgslScalar};
#[cfg(feature = "filter")]
pub use kernels::filter::{Filter, Focal, Neighbourhood, PerAxis};
#[cfg(feature = "gemm")]
pub use kernels::gemm::{Gemm, MatMul, MatMulInput, MatMulOperand, MatMulOutput};
#[cfg(feature = "histogram")]
pub use kernels::histogram::{Bins, Histogram};
#[cfg(feature = "sort")]
pub use kernels::index::Compacting;
#[cfg(all(feature = "__split", feature = "histogram"))]
#[doc(hidden)]
pub use kernels::quantile::link::link_sorting;
#[cfg(feature = "histogram")]
pub use kernels::quantile::{Mode, QuantileMethod, QuantileSearch, QuantileTally, Ranking};
#[cfg(feature = "__split")]
#[doc(hidden)]
pub use kernels::reduce::exact::link::link_exact_arrays;
#[cfg(feature = "reduce")]
pub use kernels::reduce::{Along, Grouping, Reducing, ReductionOp, Segments, WgslReduction, WgslResult};
#[cfg(feature = "resample")]
pub use kernels::resample::{Resampling, Resize, Sampling};
#[cfg(feature = "scan")]
pub use kernels::scan::Scan;
#[cfg(feature = "sort")]
pub use kernels::sort::SearchSide;
#[cfg(feature = "sparse")]
pub use kernels::sparse::{SparseData, SparseMatrix, SparsePlan, Spmm, Spmv, TransposeMode};
#[cfg(feature = "vectors")]
pub use kernels::vectors::{MatrixNorm, Normalize};
#[cfg(feature = "histogram")]
pub use numeric::RunningSummary;
pub use numeric::{DType, Element, Float, Scalar};
#[cfg(feature = "reduce")]
pub use numeric::{Summary, WeightedSummary};
pub use recording::{Output, Recording};
#[cfg(feature = "selftest")]
pub use selftest::{SelfTestCheck, SelfTestReport};
#[cfg(feature = "reduce")]
pub use stream::Stream;
#[cfg(not(target_arch = "wasm32"))]
pub use task::Wait;
#[cfg(feature = "tune")]
pub use tune::{TuneProgress, TuneReport, TuneRequest, TunedKernel};

#[cfg(all(test, has_checker))]
#[path = "../tests/replay/mod.rs"]
mod replay;

/// The manual's examples, run as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../docs/accuracy.md")]
    mod accuracy {}
    #[doc = include_str!("../docs/arrays.md")]
    mod arrays {}
    #[doc = include_str!("../docs/reductions.md")]
    mod reductions {}
    #[doc = include_str!("../docs/scans.md")]
    mod scans {}
    #[doc = include_str!("../docs/indexing.md")]
    mod indexing {}
    #[doc = include_str!("../docs/histograms.md")]
    mod histograms {}
    #[doc = include_str!("../docs/filters.md")]
    mod filters {}
    #[doc = include_str!("../docs/resampling.md")]
    mod resampling {}
    #[doc = include_str!("../docs/vectors.md")]
    mod vectors {}
    #[doc = include_str!("../docs/gemm.md")]
    mod gemm {}
    #[doc = include_str!("../docs/sparse.md")]
    mod sparse {}
    #[doc = include_str!("../docs/operators.md")]
    mod operators {}
    #[doc = include_str!("../docs/tuning.md")]
    mod tuning {}
    #[doc = include_str!("../docs/wgpu.md")]
    mod wgpu {}
}
