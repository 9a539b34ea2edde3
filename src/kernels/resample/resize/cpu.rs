//! A pass of a resize on the CPU.

use std::ops::Range;
use std::sync::OnceLock;

use super::pass::{Pass, Table};
use crate::cpu::{Cpu, TOUCH, vectorised};
use crate::exec::{Reader, Source};
use crate::kernels::resample::real::{Real, lane_sum};
use crate::{DynArray, Result};

/// The multiply-adds of one task.
const TASK: usize = 1 << 19;
/// With fewer runs, tasks would share most of their rows, and with more their table would leave the cache.
const RUNS: Range<usize> = 8..8192;

pub(super) async fn run<R: Real>(cpu: &Cpu, pass: &Pass, array: &DynArray, out: &mut [u8]) -> Result<()> {
    let source = Source::new(&[array], None)?;
    let (source, mut out) = (source.on_cpu()?, bytemuck::cast_slice_mut::<_, R>(out));
    let pitch = match pass.width {
        ..=8 if pass.inner == 1 => pass.width.next_power_of_two().max(2),
        width if pass.inner == 1 => width.next_multiple_of(8),
        width => width,
    };
    let for_each_run = pitch.saturating_mul(pass.inner);
    let strip = (TASK / for_each_run).clamp(RUNS.start, RUNS.end).min(pass.runs());
    let planes = if strip == pass.runs() { (TASK / for_each_run / strip).clamp(1, pass.outer) } else { 1 };
    let strips = pass.runs().div_ceil(strip);
    // A table is kept only if another task needs it, since that of one long line is larger than the line.
    let kept = Vec::from_iter((0..if planes < pass.outer { strips } else { 0 }).map(|_| OnceLock::new()));
    let work = |(planes, runs, out): (Range<usize>, Range<usize>, &mut [R])| {
        let own = OnceLock::new();
        let table = kept.get(runs.start / strip).unwrap_or(&own).get_or_init(|| pass.table::<R>(runs.clone(), pitch));
        let (reader, span) = (&mut source.reader(0..0), pass.span(&runs));
        match pass.inner {
            1 => along_rows(reader, pass, table, planes, span, out),
            _ => across_rows(reader, pass, table, planes, out),
        }
    };
    let tasks = (0..pass.outer.div_ceil(planes) * strips).map(|task| {
        let (plane, run) = (task / strips * planes, task % strips * strip);
        let (planes, runs) = (plane..pass.outer.min(plane + planes), run..pass.runs().min(run + strip));
        let out = out.split_off_mut(..planes.len() * runs.len() * pass.inner).unwrap_or_default();
        (planes, runs, out)
    });
    let sums = planes * strip * pass.inner;
    let reading = source.operations_on((sums as f64 * pass.len as f64 / pass.runs() as f64) as usize);
    cpu.run(tasks, reading + sums as u64 * (TOUCH + pitch as u64), &work, drop).await;
    Ok(())
}

/// Reads each row once, and adds it to the sums of all the runs that have it.
fn across_rows<R: Real>(reader: &mut Reader<'_>, pass: &Pass, table: &Table<R>, planes: Range<usize>, out: &mut [R]) {
    let mut terms = Vec::new();
    for (run, (first, weights)) in table.firsts.iter().zip(table.weights.chunks(table.pitch)).enumerate() {
        terms.extend((*first..).zip(weights).filter(|term| *term.1 != R::of(0.0)).map(|(row, it)| (row, run, *it)));
    }
    terms.sort_unstable_by_key(|&(row, run, _)| (row, run));
    for (plane, out) in planes.zip(out.chunks_mut(table.firsts.len() * pass.inner)) {
        out.fill(R::of(0.0));
        for terms in terms.chunk_by(|a, b| a.0 == b.0) {
            let start = (plane * pass.len + terms[0].0) * pass.inner;
            reader.seek(start..start + pass.inner);
            while let Some(block) = reader.advance() {
                let values = reader.values::<R>(0);
                vectorised!(R, {
                    for &(_, run, weight) in terms {
                        let sums = &mut out[run * pass.inner + block.start - start..];
                        sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += weight * value);
                    }
                });
            }
        }
    }
}

/// `span` is what the runs read of each row.
fn along_rows<R: Real>(
    reader: &mut Reader<'_>,
    pass: &Pass,
    table: &Table<R>,
    rows: Range<usize>,
    span: Range<usize>,
    out: &mut [R],
) {
    let mut line = vec![R::of(0.0); span.len() + table.pitch];
    for (row, out) in rows.zip(out.chunks_mut(table.firsts.len())) {
        let start = row * pass.len + span.start;
        reader.seek(start..start + span.len());
        while let Some(block) = reader.advance() {
            line[block.start - start..block.end - start].copy_from_slice(reader.values(0));
        }
        let has_nan = vectorised!(R, {
            match table.pitch {
                2 => products::<R, 2>(table, 2, &line, span.start, out),
                4 => products::<R, 4>(table, 4, &line, span.start, out),
                8 => products::<R, 8>(table, 8, &line, span.start, out),
                pitch => products::<R, 8>(table, pitch, &line, span.start, out),
            }
            out.iter().fold(false, |has_nan, sum| has_nan | sum.is_nan())
        });
        if !has_nan {
            continue;
        }
        // An element that is not finite may have spoilt a sum in which its weight is 0.
        for (run, sum) in out.iter_mut().enumerate().filter(|(_, sum)| sum.is_nan()) {
            let terms =
                table.weights[run * table.pitch..][..table.pitch].iter().zip(&line[table.firsts[run] - span.start..]);
            *sum = terms.filter(|term| *term.0 != R::of(0.0)).fold(R::of(0.0), |sum, (&a, &b)| sum + a * b);
        }
    }
}

/// `pitch` is the table's, and constant for the short ones. `line` starts at the element `origin`.
#[inline(always)]
fn products<R: Real, const LANES: usize>(table: &Table<R>, pitch: usize, line: &[R], origin: usize, out: &mut [R]) {
    for ((sum, &first), weights) in out.iter_mut().zip(&table.firsts).zip(table.weights.chunks_exact(pitch)) {
        let (weights, values) =
            (weights.as_chunks::<LANES>().0, line[first - origin..][..pitch].as_chunks::<LANES>().0);
        let mut lanes: [R; LANES] = std::array::from_fn(|lane| weights[0][lane] * values[0][lane]);
        for (weights, values) in weights[1..].iter().zip(&values[1..]) {
            (0..LANES).for_each(|lane| lanes[lane] += weights[lane] * values[lane]);
        }
        *sum = lane_sum(lanes);
    }
}
