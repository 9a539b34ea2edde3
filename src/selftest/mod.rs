//! Known answers for every kernel family, by which a user vets a driver.

mod arrays;
#[cfg(feature = "reduce")]
mod axes;
#[cfg(feature = "filter")]
mod filter;
#[cfg(feature = "gemm")]
mod gemm;
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(feature = "reduce")]
mod reduce;
#[cfg(feature = "resample")]
mod resample;
mod run;
#[cfg(feature = "scan")]
mod scan;
#[cfg(feature = "reduce")]
mod segmented;
#[cfg(feature = "sort")]
mod sort;
#[cfg(feature = "sparse")]
mod sparse;
#[cfg(feature = "vectors")]
mod vectors;

use futures_util::future::BoxFuture;
use run::Run;

use crate::{Context, Result};

type Family = fn(&mut Run) -> BoxFuture<'_, Result<()>>;

const FAMILIES: &[(&str, Family)] = &[
    // One line for each family.
    ("views", |run| Box::pin(arrays::views(run))),
    ("elementwise", |run| Box::pin(arrays::operations(run))),
    #[cfg(feature = "reduce")]
    ("reduce", |run| Box::pin(reduce::reductions(run))),
    #[cfg(feature = "reduce")]
    ("stats", |run| Box::pin(reduce::statistics(run))),
    #[cfg(feature = "reduce")]
    ("segmented", |run| Box::pin(segmented::segments(run))),
    #[cfg(feature = "reduce")]
    ("axes", |run| Box::pin(axes::reductions(run))),
    #[cfg(feature = "scan")]
    ("scan", |run| Box::pin(scan::scans(run))),
    #[cfg(feature = "sort")]
    ("sort", |run| Box::pin(sort::sorts(run))),
    #[cfg(feature = "resample")]
    ("resample", |run| Box::pin(resample::resampling(run))),
    #[cfg(feature = "vectors")]
    ("vectors", |run| Box::pin(vectors::vectors(run))),
    #[cfg(feature = "sparse")]
    ("sparse", |run| Box::pin(sparse::products(run))),
    #[cfg(feature = "gemm")]
    ("gemm", |run| Box::pin(gemm::products(run))),
    #[cfg(feature = "histogram")]
    ("histogram", |run| Box::pin(histogram::histograms(run))),
    #[cfg(feature = "histogram")]
    ("quantile", |run| Box::pin(histogram::quantiles(run))),
    #[cfg(feature = "histogram")]
    ("distribution", |run| Box::pin(sort::distributions(run))),
    #[cfg(feature = "filter")]
    ("filter", |run| Box::pin(filter::filters(run))),
];

/// The report of [`Context::selftest`].
#[derive(Debug, Clone)]
pub struct SelfTestReport {
    checks: Vec<SelfTestCheck>,
    digest: u64,
}

impl SelfTestReport {
    /// Whether every check passed.
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.failure.is_none())
    }

    /// The checks, in the order they ran. Those of types that the device lacks are left out.
    pub fn checks(&self) -> &[SelfTestCheck] {
        &self.checks
    }

    /// A hash of all the exact results, in 16 hexadecimal digits. One release, with the same families, gives
    /// the same on every device.
    pub fn digest(&self) -> String {
        format!("{:016x}", self.digest)
    }
}

/// One comparison with a known answer.
#[derive(Debug, Clone)]
pub struct SelfTestCheck {
    family: &'static str,
    name: String,
    failure: Option<String>,
}

impl SelfTestCheck {
    /// The kernel family, such as `"reduce"`.
    pub fn family(&self) -> &str {
        self.family
    }

    /// What was computed, such as `"sum of float32"`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What went wrong, if anything did.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}

impl Context {
    /// Checks known answers for every type and every kernel family that is compiled in, on this context's GPU, or on
    /// the CPU if it has none.
    ///
    /// A GPU is tested as it is, and again with small limits and no optional features, which takes the other paths.
    /// Most of the seconds that it takes go to compiling.
    pub fn selftest(&self) -> impl Future<Output = Result<SelfTestReport>> + Send + use<> {
        let context = self.clone();
        async move {
            let mut report = Run::all(context.sibling(false)?, false).await;
            if context.gpu().is_ok() {
                report.checks.extend(Run::all(context.sibling(true)?, true).await.checks);
            }
            Ok(report)
        }
    }
}
