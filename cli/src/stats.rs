//! `treefold stats`.

use std::io::{self, Write};

use clap::value_parser;
use treefold_raster::{Source, Statistics, StatsOptions};

use crate::common::{Common, Runner, parse_numbers};
use crate::inputs::{Inputs, Skipped};
use crate::report::{self, Format, Output, Report};
use crate::value::{Row, Value};
use crate::{Outcome, chart, table};

const MOST_BINS: i64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Exact percentiles from 0 to 100, such as 2,50,98
    #[arg(short, long, value_name = "P", value_delimiter = ',', value_parser = parse_percent)]
    percentiles: Vec<f64>,
    /// A histogram of so many even bins
    #[arg(long, value_name = "BINS", value_parser = value_parser!(u32).range(1..=MOST_BINS))]
    histogram: Option<u32>,
    /// The ends of the histogram [default: the least and the greatest value]
    #[arg(long, value_name = "LO,HI", allow_hyphen_values = true, value_parser = parse_range, requires = "histogram")]
    range: Option<[f64; 2]>,
    /// What is taken from the count to divide the variance: 1 for a sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    ddof: u64,
    /// Give one result a band for all files together
    #[arg(long, conflicts_with_all = ["expr", "mosaic"])]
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
    let runner = args.common.start()?;
    let options = args.options();
    let (results, skipped) = if args.pooled { args.pool(&runner, &options)? } else { args.each(&runner, &options)? };
    let mut report = Report::new(runner.job().context());
    for (label, statistics) in &results {
        report.push(args.row(label.clone(), statistics));
    }
    report.print(args.output.format)?;
    if args.output.format == Format::Table {
        report::to_stdout(|out| results.iter().try_for_each(|(label, statistics)| draw(out, label, statistics)))?;
    }
    skipped.finish()
}

fn draw(out: &mut dyn Write, label: &Row, statistics: &Statistics) -> io::Result<()> {
    let Some((histogram, counts)) = statistics.histogram().zip(statistics.histogram_counts()) else { return Ok(()) };
    let title = label.flattened().into_iter().filter_map(|(name, value)| match (name.as_str(), value) {
        (_, Value::Null) | ("dtype" | "files" | "scale" | "offset", _) => None,
        ("band", _) => Some(format!("band {}", table::short_text(value))),
        _ => Some(table::short_text(value)),
    });
    writeln!(out, "\n{}", title.collect::<Vec<_>>().join(", "))?;
    chart::draw(out, histogram.edges(), &counts)
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a number from 0 to 100")
}

fn parse_range(text: &str) -> Result<[f64; 2], String> {
    let [low, high] = parse_numbers(text)?;
    if low < high { Ok([low, high]) } else { Err("LO must be less than HI".to_owned()) }
}

impl Args {
    fn options(&self) -> StatsOptions {
        let mut options = StatsOptions::new().percentiles(&self.percentiles);
        if let Some(bins) = self.histogram {
            options = options.histogram(bins as usize);
        }
        if let Some([low, high]) = self.range {
            options = options.range(low, high);
        }
        options
    }

    fn each(&self, runner: &Runner, options: &StatsOptions) -> Outcome<(Results, Skipped)> {
        let mut results = Vec::new();
        let skipped = self.inputs.for_each(runner, |source| {
            results.extend(source.layers().iter().map(Row::of_layer).zip(runner.job().stats(&source, options)?));
            Ok(())
        })?;
        Ok((results, skipped))
    }

    fn pool(&self, runner: &Runner, options: &StatsOptions) -> Outcome<(Results, Skipped)> {
        let mut sources = Vec::<Source>::new();
        let mut skipped = self.inputs.for_each(runner, |source| {
            sources.push(source);
            Ok(())
        })?;
        let mut files = sources.len();
        let pooled = runner.job().pooled_stats(&sources, options, |error| {
            files -= 1;
            skipped.tolerate(error)
        })?;
        let label = |(index, statistics): (usize, Statistics)| {
            let row =
                Row::default().with("path", Value::Null).with("files", files).with("band", self.inputs.band(index));
            (
                row.with("dtype", statistics.summary().dtype().name()).with_scaling(statistics.unapplied_scaling()),
                statistics,
            )
        };
        Ok((pooled.into_iter().enumerate().map(label).collect(), skipped))
    }

    fn row(&self, label: Row, statistics: &Statistics) -> Row {
        let mut row = label
            .with("count", statistics.count())
            .with("nodata_count", statistics.nodata_count())
            .with("nan_count", statistics.nan_count())
            .with("min", statistics.min())
            .with("max", statistics.max())
            .with("sum", statistics.integer_sum().map_or(statistics.sum().into(), Value::Integer))
            .with("mean", statistics.mean())
            .with("std", statistics.std(self.ddof));
        if !self.percentiles.is_empty() {
            let add = |row: Row, (index, percent): (usize, &f64)| {
                row.with(percent.to_string(), statistics.percentiles().map(|values| values[index]))
            };
            row = row.with("percentiles", self.percentiles.iter().enumerate().fold(Row::default(), add));
        }
        // The table is followed by a drawing instead.
        if self.histogram.is_some() && self.output.format != Format::Table {
            let edges = statistics.histogram().map(|histogram| histogram.edges().to_vec());
            let counts = statistics.histogram_counts();
            row = row.with("histogram", Row::default().with("edges", edges).with("counts", counts));
        }
        row
    }
}
