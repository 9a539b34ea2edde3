//! A counting pass over any number of sources, each on either side.

use std::sync::Mutex;

use futures_util::future::BoxFuture;

use super::rule::{NO_KEYS, Rule, Tally};
use super::{cpu, gpu};
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{CpuSource, Fold, Source};
use crate::gpu::Gpu;
use crate::numeric::{KeyRange, Lane, Nodata};
use crate::task::lock;
use crate::{Context, DType, Result};

/// Each side keeps its counters until the end, so many small sources cost no more than one large one.
pub(crate) struct Counter {
    rule: Rule,
    lane: Lane,
    nodata: KeyRange,
    cpu_elements: u64,
    gpu_elements: u64,
    /// One for each thread that has been at work at once.
    cpu_tables: Mutex<Vec<cpu::Table>>,
    gpu_table: Option<gpu::Table>,
}

impl Counter {
    pub(crate) fn new(dtype: DType, rule: Rule, nodata: Option<KeyRange>) -> Counter {
        Counter { nodata: nodata.unwrap_or(NO_KEYS), ..Counter::of_all(dtype, rule) }
    }

    pub(crate) fn of_all(dtype: DType, rule: Rule) -> Counter {
        Counter {
            rule,
            lane: dtype.lane(),
            nodata: NO_KEYS,
            cpu_elements: 0,
            gpu_elements: 0,
            cpu_tables: Mutex::default(),
            gpu_table: None,
        }
    }

    /// It comes before any source.
    pub(crate) fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        self.nodata = nodata.keys(dtype)?.unwrap_or(NO_KEYS);
        Ok(())
    }

    /// Collected keys come out sorted.
    pub(crate) async fn finish(self, context: &Context) -> Result<Tally> {
        let mut tally = Tally::empty(&self.rule);
        for table in lock(&self.cpu_tables).drain(..) {
            table.empty_into(&mut tally);
        }
        if let Some(table) = &self.gpu_table {
            table.read_into(context.gpu()?, &mut tally).await?;
        }
        tally.nodata = self.cpu_elements + self.gpu_elements - tally.values - tally.nans;
        tally.keys.sort_unstable();
        Ok(tally)
    }
}

impl Fold for Counter {
    fn kernel(&self) -> (&'static str, u64) {
        ("histogram", 8)
    }

    fn forget_gpu(&mut self) {
        (self.gpu_elements, self.gpu_table) = (0, None);
    }

    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        let table = match &mut self.gpu_table {
            Some(table) => table,
            absent => absent.insert(gpu::Table::new(gpu, &self.rule, self.lane, self.nodata)?),
        };
        self.gpu_elements += source.len() as u64;
        table.count(gpu, source)
    }

    fn add_on_cpu<'a>(&'a mut self, cpu: &'a Cpu, source: &'a CpuSource<'_>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            self.cpu_elements += source.len() as u64;
            let count_chunk = |range| {
                let idle = lock(&self.cpu_tables).pop();
                let mut table = idle.unwrap_or_else(|| cpu::Table::new(&self.rule));
                table.count(source, range, &self.rule, self.nodata);
                lock(&self.cpu_tables).push(table);
            };
            cpu.run(split(0..source.len(), CHUNK), source.operations_on(CHUNK), &count_chunk, |()| ()).await;
        })
    }
}
