//! Histograms that stay on the device.

use std::sync::Arc;

use super::part::{Part, check_len, max_words};
use super::pass::{Parameters, Pass, can_count};
use super::range::{check_edges_fit, edges_of, pass_between};
use super::rule::{NO_KEYS, Rule, operations_to_search};
use super::stage::{STAGE_SIZE, Stage, Text, text};
use super::{Bins, Histogram, Passes, rule_for};
use crate::context::Side;
use crate::exec::{Call, Target};
use crate::gpu::{Buffer, Gpu};
use crate::kernels::Sample;
use crate::numeric::{KeyRange, Lane};
use crate::{Array, Context, DType, DynArray, DynViewMut, Error, Request, Result};

static GATHER: Text = text!("histogram/gather", "histogram/counted");

/// Where the edges of a histogram are.
pub(in crate::kernels) enum Edges {
    Host(Vec<f64>),
    Device(DynArray),
}

impl Edges {
    /// Those of some bins for the values of an array. Nothing waits.
    pub(in crate::kernels) fn of(array: &DynArray, bins: Bins) -> Result<Edges> {
        bins.check(array.dtype())?;
        match bins.count_without_range()? {
            Some(count) if array.is_empty() => Bins::even_in(count, 0.0, 1.0).into_edges().map(Edges::Host),
            Some(count) => edges_of(array, count).map(Edges::Device),
            None => bins.into_edges().map(Edges::Host),
        }
    }

    pub(in crate::kernels) fn into_array(self, context: &Context) -> Result<Array<f64>> {
        match self {
            Edges::Host(edges) => context.array(edges),
            Edges::Device(edges) => edges.typed(),
        }
    }
}

impl Request<Histogram, Bins> {
    /// Leaves the count of each bin on the device, so that nothing waits.
    ///
    /// [`Bins::even`] finds its range there too. An infinite value, which no call can then report, makes every count 0.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for bins that cannot be, and for a [`bincount`](DynArray::bincount), whose length only its
    /// values tell. [`Error::TooLarge`] for 2^32 elements or more.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let counts = ctx.array(&[0.0f32, 1.0, 3.0, 4.0, 4.0])?.histogram(2).to_array()?;
    /// assert_eq!(counts.to_vec().wait()?, [2, 3]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn to_array(self) -> Result<Array<u32>> {
        self.counts_and_edges()?.0.typed()
    }

    /// The counts of [`to_array`](Self::to_array), and the edges, which have the bits of [`Histogram::edges`]. Where an
    /// infinite value leaves [`Bins::even`] no range, they are NaN.
    pub fn to_arrays(self) -> Result<(Array<u32>, Array<f64>)> {
        let (counts, edges) = self.counts_and_edges()?;
        let edges = edges.into_array(counts.context())?;
        Ok((counts.typed()?, edges))
    }

    /// Writes the counts to `destination`, as [`DynViewMut::assign`] does.
    pub fn write_to<'a>(self, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
        destination.into().assign(self.to_array()?)
    }

    fn counts_and_edges(self) -> Result<(DynArray, Edges)> {
        let (array, bins) = (self.subject.for_statistics()?, self.options);
        let sample = Sample::of(&array)?;
        check_len(array.len())?;
        let edges = Edges::of(&array, bins)?;
        let counts = match &edges {
            Edges::Host(edges) => counts_between(&sample, edges)?,
            Edges::Device(edges) => counts_in_range(&sample, edges)?,
        };
        Ok((counts, edges))
    }
}

fn counts_between(sample: &Sample, edges: &[f64]) -> Result<DynArray> {
    let (lane, nodata, bins) = (sample.array.dtype().lane(), sample.nodata, edges.len() - 1);
    let rule = Arc::new(rule_for(edges, lane));
    let for_job = rule.clone();
    Call::new("histogram", &sample.parts())
        .operations(rule.operations() * sample.array.len() as u64)
        .gpu_can(&|gpu| can_count(gpu, &rule, lane).and(check_cells_fit(gpu, bins)))
        .create(sample.array.context(), DType::U32, &[bins], move |target, parts| {
            let rule = for_job.clone();
            Box::pin(async move {
                match target {
                    Target::Gpu(gpu, out) => {
                        let pass = Pass::new(gpu, &rule, lane, nodata.unwrap_or(NO_KEYS))?;
                        let table = count_on_gpu(gpu, &pass, parts, rule.cells())?;
                        gather(gpu, &pass, &table, 1..bins + 1, out)
                    }
                    Target::Cpu(_, out) => {
                        store(&count_on_cpu(Rule::clone(&rule), parts, nodata, bins).await?[1..=bins], out);
                        Ok(())
                    }
                }
            })
        })
}

/// For the edges of [`edges_of`].
fn counts_in_range(sample: &Sample, edges: &DynArray) -> Result<DynArray> {
    let (lane, nodata, bins) = (sample.array.dtype().lane(), sample.nodata, edges.len() - 1);
    Call::new("histogram", &[vec![edges], sample.parts()].concat())
        .operations(operations_to_search(2) * sample.array.len() as u64)
        .gpu_can(&|gpu| check_edges_fit(gpu, bins))
        .create(sample.array.context(), DType::U32, &[bins], move |target, inputs| {
            Box::pin(async move {
                let (edges, parts) = (&inputs[0].stored()?.storage, &inputs[1..]);
                match target {
                    Target::Gpu(gpu, out) => {
                        let pass = pass_between(gpu, edges.buffer(gpu)?, bins, lane, nodata.unwrap_or(NO_KEYS))?;
                        gather(gpu, &pass, &count_on_gpu(gpu, &pass, parts, bins)?, 0..bins, out)
                    }
                    Target::Cpu(_, out) => {
                        let edges: &[f64] = bytemuck::cast_slice(&edges.host()?[..8 * (bins + 1)]);
                        let mut cells = match edges[0].is_nan() {
                            true => vec![0; bins + 2],
                            false => count_on_cpu(rule_for(edges, lane), parts, nodata, bins).await?,
                        };
                        // The range may come from the other side, which can round an expression differently.
                        cells[1] += cells[0];
                        cells[bins] += cells[bins + 1];
                        store(&cells[1..=bins], out);
                        Ok(())
                    }
                }
            })
        })
}

fn check_cells_fit(gpu: &Gpu, bins: usize) -> Result<()> {
    let limit = max_words(gpu) - 2;
    match bins <= limit {
        true => Ok(()),
        false => Err(Error::TooLarge(format!("{bins} bins exceed the {limit} that one binding of this device holds"))),
    }
}

fn count_on_gpu(gpu: &Gpu, pass: &Pass, parts: &[DynArray], cells: usize) -> Result<Part> {
    let source = Passes::within(Side::Gpu, parts, None)?.source;
    let table = Part::counting(gpu, 0..cells, source.len())?;
    pass.count_all(gpu, &source, &table).map(|()| table)
}

/// Writes the counts of some cells.
fn gather(gpu: &Gpu, pass: &Pass, table: &Part, wanted: std::ops::Range<usize>, out: &Buffer) -> Result<()> {
    let (first_cell, searched, cells) = (wanted.start as u32, wanted.len() as u32, table.cells.len() as u32);
    let parameters = Parameters { first_cell, searched, cells, copies: table.stored_copies(), ..Parameters::default() };
    let buffers = [pass.bounds.read(), table.buffer.read(), out.write()];
    Stage { text: &GATHER, lane: Lane::U32 }.run(gpu, wanted.len().div_ceil(STAGE_SIZE), parameters, &buffers)
}

/// The values below the bins, in each, and above them.
async fn count_on_cpu(rule: Rule, parts: &[DynArray], nodata: Option<KeyRange>, bins: usize) -> Result<Vec<u64>> {
    let mut cells = Passes::within(Side::Cpu, parts, nodata)?.count("histogram", rule).await?.counts;
    cells.resize(bins + 2, 0);
    Ok(cells)
}

fn store(counts: &[u64], out: &mut [u8]) {
    crate::kernels::reduce::cpu::store(DType::U32, counts, out);
}
