//! WebGPU compute kernels: tree reductions, exact statistics, norms, GEMM and sparse products.

// In the order of the layers: a module imports only from those above it.
mod error;
#[cfg(not(target_arch = "wasm32"))]
mod files;
mod task;

mod cpu;
mod numeric;

mod gpu;

mod context;

mod array;

mod source;

mod kernels;

pub use array::{Array, BinaryOp, DynArray, DynViewMut, Float, IntoArray, Operand, OperandOf, Slice, UnaryOp, ViewMut};
mod selftest;
mod stream;
mod tune;

pub use context::{Context, ContextRequest, CostModel, Counters, Device};
pub use error::{Error, Result};
#[cfg(feature = "wgpu-31")]
pub use gpu::wgpu;
pub use gpu::{DeviceClass, DeviceInfo, Limits};
pub use half::{bf16, f16};
pub use kernels::axes::Along;
pub use kernels::gemm::{Gemm, MatMulInput, MatMulOperand, MatMulOutput};
pub use kernels::histogram::{Bins, Histogram, HistogramRequest};
pub use kernels::level1::{MatrixNorm, Normalize, Total};
pub use kernels::reduce::{ArgReduce, Reduce, ReductionOp};
pub use kernels::segmented::{SegmentedStats, Segments, WeightedSummary};
pub use kernels::stats::Stats;
pub use kernels::quantile::{
    MedianRequest, Mode, ModeRequest, QuantileMethod, QuantileSearch, QuantileTally, QuantilesRequest,
};
pub use kernels::sparse::{SparseData, SparseMatrix, SparsePlan, Spmm, Spmv, TransposeMode};
pub use numeric::{DType, Element, Scalar, Summary};
pub use selftest::{SelfTest, SelfTestCheck};
pub use stream::{HistogramStream, QuantileStream, StatsStream};
#[cfg(not(target_arch = "wasm32"))]
pub use task::Wait;
pub use tune::{Tune, TuneProgress, TuneReport, TunedKernel};
