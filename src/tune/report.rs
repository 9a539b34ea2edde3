//! What the tuner tells.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::CostModel;

/// Where the tuner is.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct TuneProgress {
    /// The kernel being tuned, such as `"gemm"`.
    pub kernel: &'static str,
    /// The share of all candidates that lie behind, from 0 to 1.
    pub fraction: f64,
}

/// The outcome for one kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TunedKernel {
    /// `"reduce"`, `"stats"`, `"gemm"` or `"spmm"`.
    pub kernel: &'static str,
    /// The winner as Rust source, to paste into the kernel's built-in table.
    pub choice: String,
    /// The time of the test problem with the built-in choice, unless that gave a wrong answer.
    pub built_in_time: Option<Duration>,
    /// Its time with the winner.
    pub best_time: Duration,
    /// The candidates that ran within the budget, the built-in one included.
    pub tried: usize,
    /// Those of them that failed or gave a wrong answer.
    pub rejected: usize,
}

/// The result of [`Context::tune`](crate::Context::tune).
#[derive(Debug, Clone)]
pub struct TuneReport {
    pub(super) kernels: Vec<TunedKernel>,
    pub(super) cost: CostModel,
    pub(super) tunings: String,
    pub(super) path: Option<PathBuf>,
}

impl TuneReport {
    /// The outcome for each kernel.
    pub fn kernels(&self) -> &[TunedKernel] {
        &self.kernels
    }

    /// The measured speeds, from which `Device::Auto`'s crossovers follow.
    pub fn cost_model(&self) -> CostModel {
        self.cost
    }

    /// The results in their stored form, for [`ContextRequest::tunings`](crate::ContextRequest::tunings).
    pub fn tunings(&self) -> &str {
        &self.tunings
    }

    /// The file that they were stored in, if they were.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}
