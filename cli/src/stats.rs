//! `treefold stats`.

use treefold_raster::{Source, Statistics, StatsOptions};

use crate::Outcome;
use crate::common::{Common, Session};
use crate::inputs::{Inputs, Skipped};
use crate::report::{Output, Report};
use crate::value::{Row, Value};

#[derive(clap::Args)]
pub struct Args {
    /// What is taken from the count to divide the variance: 1 for a sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    ddof: u64,
    /// Give one result a band for all files together
    #[arg(long, conflicts_with = "expr")]
    pooled: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

/// The columns that name a result, and its figures.
type Results = Vec<(Row, Statistics)>;

pub fn run(args: Args) -> Outcome {
    let session = args.common.start()?;
    let options = StatsOptions::default();
    let (results, skipped) = if args.pooled { args.pool(&session, &options)? } else { args.each(&session, &options)? };
    let mut report = Report::new(session.job().context());
    for (label, statistics) in &results {
        report.push(args.row(label.clone(), statistics));
    }
    report.print(args.output.format)?;
    skipped.finish()
}

impl Args {
    fn each(&self, session: &Session, options: &StatsOptions) -> Outcome<(Results, Skipped)> {
        let mut results = Vec::new();
        let skipped = self.inputs.for_each(session, |source| {
            results.extend(source.layers().iter().map(Row::of_layer).zip(session.job().stats(&source, options)?));
            Ok(())
        })?;
        Ok((results, skipped))
    }

    fn pool(&self, session: &Session, options: &StatsOptions) -> Outcome<(Results, Skipped)> {
        let mut sources = Vec::<Source>::new();
        let mut skipped = self.inputs.for_each(session, |source| {
            sources.push(source);
            Ok(())
        })?;
        let mut files = sources.len();
        let pooled = session.job().pooled_stats(&sources, options, |error| {
            files -= 1;
            skipped.tolerate(error)
        })?;
        let label = |(index, statistics): (usize, Statistics)| {
            let row =
                Row::default().with("path", Value::Null).with("files", files).with("band", self.inputs.band(index));
            (row.with("dtype", statistics.summary().dtype().name()), statistics)
        };
        Ok((pooled.into_iter().enumerate().map(label).collect(), skipped))
    }

    fn row(&self, label: Row, statistics: &Statistics) -> Row {
        let summary = statistics.summary();
        label
            .with("count", summary.count())
            .with("nodata_count", summary.nodata_count())
            .with("nan_count", summary.nan_count())
            .with("min", summary.min())
            .with("max", summary.max())
            .with("sum", summary.integer_sum().map_or(Value::Float(summary.sum()), Value::Integer))
            .with("mean", summary.mean())
            .with("std", summary.std(self.ddof))
    }
}
