//! The tuner's test problems. Their data are small integers, so every right answer is exact in `f32`.

use futures_util::future::BoxFuture;

use crate::{Array, Context, DeviceClass, Error, Result};

/// Makes a workload of about so many elements.
pub(super) type Problem = fn(&Context, usize) -> Result<Workload>;

pub(super) struct Workload {
    /// The problem under the context's present tunings.
    pub(super) job: Box<dyn Fn() -> Result<Box<dyn Job>> + Send + Sync>,
    pub(super) expected: Vec<f64>,
    /// The bytes of a reduction, or the operations of a product.
    pub(super) amount: f64,
}

pub(super) trait Job: Send + Sync {
    /// Runs it, and gives the figures that [`Workload::expected`] has.
    fn answer(&self) -> BoxFuture<'_, Result<Vec<f64>>>;

    /// Runs it to its end, with no more read back than that takes.
    fn run(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { self.answer().await.map(drop) })
    }
}

pub(super) fn scrambled(index: usize) -> u32 {
    ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
        as u32
}

pub(super) fn small_integers(len: usize) -> Vec<f32> {
    (0..len).map(|index| (scrambled(index) % 7) as f32 - 3.0).collect()
}

impl Workload {
    /// Elements enough to fill the context's GPU, and to exceed its caches.
    pub(super) fn scale(context: &Context) -> Result<usize> {
        let gpu = context.gpu()?;
        let wanted: u64 = match gpu.info.class() {
            DeviceClass::Nvidia | DeviceClass::Amd => 1 << 26,
            _ if gpu.info.is_software() => 1 << 22,
            _ => 1 << 24,
        };
        Ok(wanted.min(gpu.caps.max_buffer / 4) as usize)
    }

    /// A job that has run once, which also compiles it, and has given the right answer.
    pub(super) async fn checked_job(&self) -> Result<Box<dyn Job>> {
        let job = (self.job)()?;
        // Only an expected variance is rounded at all.
        match job.answer().await?.iter().zip(&self.expected).all(|(actual, expected)| (actual - expected).abs() < 1e-12)
        {
            true => Ok(job),
            false => Err(Error::Driver("the answer is wrong".into())),
        }
    }
}

pub(super) fn sum(context: &Context, len: usize) -> Result<Workload> {
    reduction(context, len, false)
}

pub(super) fn stats(context: &Context, len: usize) -> Result<Workload> {
    reduction(context, len, true)
}

fn reduction(context: &Context, len: usize, has_variance: bool) -> Result<Workload> {
    let values = small_integers(len);
    let power_sum = |power| values.iter().map(|&value| f64::from(value).powi(power)).sum::<f64>();
    let (count, sum) = (len as f64, power_sum(1));
    let mut expected = vec![sum];
    expected.extend(has_variance.then(|| power_sum(2) / count - (sum / count).powi(2)));
    let job = Reduction { array: context.array(values)?, has_variance };
    Ok(Workload { job: Box::new(move || Ok(Box::new(job.clone()))), expected, amount: 4.0 * count })
}

#[derive(Clone)]
struct Reduction {
    array: Array<f32>,
    has_variance: bool,
}

impl Job for Reduction {
    fn answer(&self) -> BoxFuture<'_, Result<Vec<f64>>> {
        Box::pin(async {
            if !self.has_variance {
                return Ok(vec![self.array.sum().await?]);
            }
            let summary = self.array.stats().await?;
            Ok(vec![summary.sum(), summary.variance(0).unwrap_or(f64::NAN)])
        })
    }
}
