//! Normalising rows on the CPU, in `f64`, while they are in the cache.

use std::ops::Range;

use super::{Method, RowOptions};
use crate::array::Host;
use crate::cpu::{CHUNK, Cpu, simd, split};
use crate::exec::{BLOCK, Reader, Source};
use crate::kernels::reduce::cpu::scaled::{SIGN, Squares, exponent_of, power_of_two};
use crate::kernels::reduce::cpu::{convert, store};
use crate::kernels::reduce::operators::sum::sum_of;
use crate::{DType, DynArray, Result};

pub(super) async fn normalize(cpu: &Cpu, options: &RowOptions<'_>, array: &DynArray, out: &mut [u8]) -> Result<()> {
    let (dtype, weight, bias) =
        (array.dtype(), options.weight.map(widened).transpose()?, options.bias.map(widened).transpose()?);
    let rows = Rows { options, wide: dtype == DType::F64, weight: weight.as_deref(), bias: bias.as_deref() };
    let source = Source::new(&[array], None)?;
    let source = source.on_cpu()?;
    let whole_rows = |elements: usize| (elements / options.len).max(1) * options.len;
    let (task, batch) = (whole_rows(CHUNK), whole_rows(BLOCK));
    let tasks = split(0..source.len(), task).zip(out.chunks_mut(task * dtype.size()));
    let work = |(range, out): (Range<usize>, &mut [u8])| {
        let (mut reader, mut scratch) = (source.reader(0..0), Host::zeroed_vec(batch)?);
        for (range, out) in split(range, batch).zip(out.chunks_mut(batch * dtype.size())) {
            let values = &mut scratch[..range.len()];
            read(&mut reader, range, rows.wide, values);
            simd(
                #[inline(always)]
                || {
                    for row in values.chunks_mut(options.len) {
                        rows.normalize(row);
                    }
                },
            );
            store(dtype, bytemuck::cast_slice(values), out);
        }
        Ok(())
    };
    let mut outcome = Ok(());
    cpu.run(tasks, 2 * source.operations_on(task), &work, |done: Result<()>| outcome = outcome.clone().and(done)).await;
    outcome
}

fn widened(vector: &DynArray) -> Result<Vec<f64>> {
    let source = Source::new(&[vector], None)?;
    let mut values = Host::zeroed_vec(vector.len())?;
    read(&mut source.on_cpu()?.reader(0..0), 0..vector.len(), vector.dtype() == DType::F64, &mut values);
    Ok(values)
}

fn read(reader: &mut Reader<'_>, range: Range<usize>, wide: bool, values: &mut [f64]) {
    reader.seek(range.clone());
    while let Some(block) = reader.advance() {
        let values = &mut values[block.start - range.start..block.end - range.start];
        if wide {
            values.copy_from_slice(reader.values(0));
        } else {
            convert(reader.values::<f32>(0), values, f64::from);
        }
    }
}

struct Rows<'a> {
    options: &'a RowOptions<'a>,
    /// Whether the values are `f64`s, whose squares may be out of range.
    wide: bool,
    weight: Option<&'a [f64]>,
    bias: Option<&'a [f64]>,
}

impl Rows<'_> {
    #[inline(always)]
    fn normalize(&self, row: &mut [f64]) {
        let (RowOptions { method, epsilon, .. }, len) = (*self.options, row.len() as f64);
        let exponent = if self.wide { shrink(row) } else { 0 };
        let mut mean = 0.0;
        if method == Method::Layer {
            // What is left after the first value is small, so that its mean is precise.
            let pivot = row[0];
            row.iter_mut().for_each(|value| *value -= pivot);
            mean = sum(row, |value| value) / len;
        }
        let squares = sum(row, |value| (value - mean) * (value - mean));
        let divisor = match method {
            Method::Unit => Squares { sum: squares, exponent }.max(epsilon),
            Method::Rms | Method::Layer => Squares { sum: squares / len, exponent }.plus(epsilon),
        };
        let factor =
            if divisor.sum == 0.0 { 0.0 } else { power_of_two(exponent - divisor.exponent) / divisor.sum.sqrt() };
        row.iter_mut().for_each(|value| *value = (*value - mean) * factor);
        if let Some(weight) = self.weight {
            row.iter_mut().zip(weight).for_each(|(value, weight)| *value *= weight);
        }
        if let Some(bias) = self.bias {
            row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
        }
    }
}

/// Divides a row by a power of two near its largest value, and returns that power.
#[inline(always)]
fn shrink(row: &mut [f64]) -> i64 {
    let largest = row.iter().fold(0, |largest, value| ((value.to_bits() & !SIGN) as i64).max(largest));
    let exponent = exponent_of(f64::from_bits(largest as u64));
    let factor = power_of_two(-exponent);
    row.iter_mut().for_each(|value| *value *= factor);
    exponent
}

#[inline(always)]
fn sum(row: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let mut total = 0.0;
    for block in row.chunks(BLOCK) {
        total += sum_of::<_, _, 16>(block, &term);
    }
    total
}
