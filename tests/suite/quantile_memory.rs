//! Searches for quantiles that spend memory to spare their second pass.

use rand::prelude::*;
use treefold::{Context, Element, QuantileMethod, QuantileSearch, Result, Scalar, Wait};

use crate::support::{both_sides, cpu, random_bits, rng};

const PROBABILITIES: [f64; 5] = [0.0, 0.02, 0.5, 0.98, 1.0];
const PARTS: usize = 3;

fn to_f64<T: Element>(value: T) -> f64 {
    Into::<Scalar>::into(value).to_f64()
}

/// Checks the quantiles against sorting, and gives the number of passes. The contexts take turns with the parts. The
/// first value is nodata, and every seventh is masked.
fn passes<T: Element>(contexts: &[&Context], values: &[T], memory: usize) -> Result<usize> {
    let mask: Vec<_> = (0..values.len()).map(|index| index % 7 != 6).collect();
    let mut search = QuantileSearch::new(T::DTYPE, &PROBABILITIES, QuantileMethod::Lower)?.memory(memory);
    let (part_len, mut passes) = (values.len().div_ceil(PARTS), 0);
    while !search.is_done() {
        let mut total = search.empty_tally();
        let mut plain = contexts[0].quantile_stream(&search.clone().memory(0)).nodata(values[0]);
        for ((part, mask), context) in values.chunks(part_len).zip(mask.chunks(part_len)).zip(contexts.iter().cycle()) {
            let mut stream = context.quantile_stream(&search).nodata(values[0]);
            stream.push_masked(part, mask).wait()?;
            plain.push_masked(part, mask).wait()?;
            total.merge(&stream.finish().wait()?)?;
        }
        assert!(serde_json::json!(total) == serde_json::json!(plain.finish().wait()?), "the stored forms differ");
        search.advance(&total)?;
        passes += 1;
    }

    let shown = values.iter().zip(mask).filter(|(value, shown)| *shown && **value != values[0]);
    let mut sorted: Vec<_> = shown.map(|(&value, _)| to_f64(value)).filter(|value| !value.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let expected = PROBABILITIES.map(|probability| sorted[(probability * (sorted.len() - 1) as f64) as usize]);
    assert_eq!(search.quantiles()?, expected);
    Ok(passes)
}

#[test]
fn any_bits_of_any_type_take_one_pass() -> Result<()> {
    let mut floats = random_bits::<f32>(&mut rng(1), 50_000);
    floats.extend([f32::NEG_INFINITY, f32::INFINITY, -0.0, 0.0, floats[0]]);
    let signed = [random_bits::<i32>(&mut rng(2), 50_000), vec![i32::MIN, i32::MAX]].concat();
    let unsigned = [random_bits::<u32>(&mut rng(3), 50_000), vec![0, u32::MAX]].concat();
    assert_eq!(passes(&[cpu()], &floats, 16 << 20)?, 1);
    assert_eq!(passes(&[cpu()], &signed, 16 << 20)?, 1);
    assert_eq!(passes(&[cpu()], &unsigned, 16 << 20)?, 1);
    Ok(())
}

/// Counts pass a byte within a stream, or only when streams are merged.
#[test]
fn repeated_values_are_counted_in_full() -> Result<()> {
    let mut rng = rng(4);
    for different in [3, 700, 200_000] {
        let values: Vec<i32> = (0..400_000).map(|_| rng.random_range(0..different) - 1).collect();
        assert_eq!(passes(&[cpu()], &values, 1 << 20)?, 1);
    }
    Ok(())
}

#[test]
fn short_of_memory_only_an_unlucky_order_takes_a_second_pass() -> Result<()> {
    let mut rng = rng(5);
    let mut values: Vec<u32> = (0..3_000_000).map(|_| rng.random_range(0..1 << 25)).collect();
    assert_eq!(passes(&[cpu()], &values, 1 << 20)?, 1);
    values.sort_unstable();
    assert_eq!(passes(&[cpu()], &values, 1 << 20)?, 2);
    Ok(())
}

#[test]
fn parts_that_a_gpu_counted_take_a_second_pass() -> Result<()> {
    let values: Vec<f32> = rng(6).random_iter().take(100_000).collect();
    assert_eq!(passes(&both_sides(), &values, 16 << 20)?, 2);
    Ok(())
}
