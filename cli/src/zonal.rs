//! `treefold zonal`.

mod rows;

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

use clap::ValueHint;
use treefold_raster::{PixelRule, Source, Statistic, ZonalOptions, ZonalReport, Zones};

use crate::common::{Common, Runner};
use crate::inputs::Inputs;
use crate::report::{self, Report};
use crate::{Failure, Outcome};

/// Files on one grid share a pass, and with it the zones' coverage, up to this many layers.
const LAYERS_PER_PASS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// GeoJSON or a Shapefile, which may be zipped; a GeoPackage; or a GeoTIFF of labels
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    zones: PathBuf,
    /// The layer of a GeoPackage or zip file that has several
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// The CRS that the zones are in, whatever their file says: EPSG:N, WKT or a PROJ string
    #[arg(long, value_name = "CRS")]
    zones_crs: Option<String>,
    /// Any of count, sum, mean, std, variance, min, max, median, p90 and the like, majority, minority, variety,
    /// fractions, weighted_count, weighted_sum, weighted_mean and weighted_std [default: count,sum,mean,std,min,max]
    #[arg(short, long, value_name = "NAME,...", value_delimiter = ',', value_parser = str::parse::<Statistic>)]
    stats: Vec<Statistic>,
    /// Percentiles to add, from 0 to 100
    #[arg(short, long, value_name = "P,...", value_delimiter = ',', value_parser = parse_percentile)]
    percentiles: Vec<Statistic>,
    /// Which pixels belong to a polygon
    #[arg(long, value_enum, default_value = "fraction")]
    pixels: Pixels,
    /// A raster of one band for the weighted statistics
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    weights: Option<PathBuf>,
    /// What is taken from the count in the divisor of the variance: 0 for a population, 1 for a sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    ddof: u64,
    /// How results are printed
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pixels {
    /// Each pixel, by the fraction of it that is covered
    Fraction,
    /// The pixels whose centres are inside
    #[value(alias = "centre")]
    Center,
    /// The pixels of which any part is covered
    Touched,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Aligned columns, with floats rounded
    Table,
    /// One object, with floats in full
    Json,
    /// A header and a line for each result, with floats in full
    Csv,
    /// The zones, with the results among their properties
    Geojson,
}

fn parse_percentile(text: &str) -> Result<Statistic, String> {
    format!("p{}", text.trim()).parse().map_err(|_| "expected a number from 0 to 100".to_owned())
}

pub fn run(args: Args) -> Outcome {
    let runner = args.common.start()?;
    let options = args.options(&runner)?;
    let zones = args.zones(&runner)?;
    let mut queue = Queue::new(&runner, &zones, &options);
    let mut skipped = args.inputs.for_each(&runner, |source| {
        queue.push(source);
        queue.failures.pop_front().map_or(Ok(()), Err)
    })?;
    queue.flush();
    queue.failures.drain(..).try_for_each(|failure| skipped.add(failure))?;

    let records = || queue.reports.iter().flat_map(ZonalReport::records);
    let print = |format| {
        let classes = if format == report::Format::Json { Vec::new() } else { rows::classes(records())? };
        Report::new(runner.job().context()).print_rows(format, records().map(|record| rows::row(record, &classes)))
    };
    match args.format {
        Format::Table => print(report::Format::Table)?,
        Format::Json => print(report::Format::Json)?,
        Format::Csv => print(report::Format::Csv)?,
        Format::Geojson => rows::print_geojson(&zones, records())?,
    }
    skipped.finish()
}

impl Args {
    fn options(&self, runner: &Runner) -> Outcome<ZonalOptions> {
        let mut options =
            ZonalOptions::new().statistics(self.stats.clone()).ddof(self.ddof).pixels(match self.pixels {
                Pixels::Fraction => PixelRule::Fraction,
                Pixels::Center => PixelRule::Center,
                Pixels::Touched => PixelRule::Touched,
            });
        if let Some(weights) = &self.weights {
            options = options.weights(&Source::bands(&runner.open(weights)?, &[])?);
        }
        let statistics = [options.chosen(), &self.percentiles].concat();
        let options = options.statistics(statistics);
        options.check().map_err(Failure::usage)?;
        Ok(options)
    }

    fn zones(&self, runner: &Runner) -> Outcome<Zones> {
        let zones = match &self.layer {
            Some(name) => Zones::open_layer(&self.zones, name)?,
            None if Zones::is_raster(&self.zones) => Zones::from_labels(&runner.open(&self.zones)?)?,
            None => Zones::open(&self.zones)?,
        };
        match &self.zones_crs {
            Some(crs) => zones.with_crs(crs).map_err(Failure::usage),
            None => Ok(zones),
        }
    }
}

/// Gathers sources that follow one another on one grid, and runs them together.
struct Queue<'a> {
    runner: &'a Runner,
    zones: &'a Zones,
    options: &'a ZonalOptions,
    waiting: Vec<Source>,
    reports: Vec<ZonalReport>,
    failures: VecDeque<Failure>,
    warned: HashSet<String>,
}

impl<'a> Queue<'a> {
    fn new(runner: &'a Runner, zones: &'a Zones, options: &'a ZonalOptions) -> Self {
        let (waiting, reports, failures, warned) = Default::default();
        Self { runner, zones, options, waiting, reports, failures, warned }
    }

    fn push(&mut self, source: Source) {
        let layers: usize = self.waiting.iter().chain([&source]).map(|source| source.layers().len()).sum();
        let is_alike = |first: &Source| first.grid() == source.grid() && first.tiling() == source.tiling();
        if layers > LAYERS_PER_PASS || !self.waiting.first().is_some_and(is_alike) {
            self.flush();
        }
        self.waiting.push(source);
    }

    fn flush(&mut self) {
        let sources = std::mem::take(&mut self.waiting);
        if let [first, rest @ ..] = &sources[..]
            && !rest.is_empty()
            && let Ok(joined) = rest.iter().try_fold(first.clone(), |joined, next| joined.join(next))
            && self.summarise(&joined).is_ok()
        {
            return;
        }
        // One at a time, so that a file that fails does not take the others with it.
        for source in &sources {
            if let Err(failure) = self.summarise(source) {
                self.failures.push_back(failure);
            }
        }
    }

    fn summarise(&mut self, source: &Source) -> Outcome {
        let report = self.runner.job().zonal(source, self.zones, self.options)?;
        let new_warnings = report.warnings().iter().filter(|&warning| self.warned.insert(warning.clone()));
        new_warnings.for_each(|warning| self.runner.warn(warning));
        self.reports.push(report);
        Ok(())
    }
}
