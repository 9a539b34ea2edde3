//! Statistics of weighted segments.

use super::run::{Run, integers};
use crate::DType::*;
use crate::{Result, Segments};

/// Beyond the smallest binding for 32-bit types.
const LEN: usize = 20_011;
const NODATA: f64 = 100.0;

pub(super) async fn segments(run: &mut Run) -> Result<()> {
    // The small weight has two digits, and still keeps `f64` sums of small integers exact.
    let runs = [vec![(0..LEN, 1.0)], vec![(5..6, 0.25), (6..70, 1.0), (19_000..LEN, 65_537.0 / 1_048_576.0)], vec![]];
    let segments = Segments::from_runs(runs.clone())?;
    // One type for each number of digits.
    for &dtype in run.types(&[F32, I16, U32, I64, F64]) {
        let values = integers(LEN, if dtype.is_unsigned_integer() { 0 } else { -100 }, 100, 3);
        let total = |runs: &[(std::ops::Range<usize>, f64)], power: i32| -> f64 {
            let pairs =
                runs.iter().flat_map(|(range, weight)| values[range.clone()].iter().map(move |value| (value, weight)));
            pairs
                .filter(|(value, _)| **value != NODATA)
                .fold(0.0, |sum, (value, weight)| sum + weight * value.powi(power))
        };
        let expected: Vec<f64> = runs.iter().flat_map(|runs| [total(runs, 0), total(runs, 1)]).collect();
        let summaries = run.array(dtype, &[LEN], &values)?.segmented_stats(&segments).nodata(NODATA).await;
        let figures = summaries.map(|all| all.iter().flat_map(|summary| [summary.weight(), summary.sum()]).collect());
        run.exact(&format!("weighted segments of {dtype}"), figures, &expected);
    }
    Ok(())
}
