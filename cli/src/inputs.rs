//! The flags that say which pixels a command works on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::{ValueHint, value_parser};
use treefold::Scalar;
use treefold_raster::{Input, Raster, Resampling, Source, parse_nodata};

use crate::common::{Runner, parse_numbers};
use crate::{Failure, Outcome};

/// Files and their bands, or an expression.
#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct Inputs {
    /// GeoTIFF or VRT files, by path or URL
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(required_unless_present_any = ["expr", "named"], conflicts_with_all = ["expr", "named", "condition"])]
    files: Vec<PathBuf>,
    /// A band, counted from 1; repeat it for more [default: all]
    #[arg(short, long = "band", value_name = "N", value_delimiter = ',', conflicts_with = "expr")]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    bands: Vec<u16>,
    /// Report a file that fails and go on with the rest; the exit status is still 1
    #[arg(long, conflicts_with = "mosaic")]
    keep_going: bool,
    #[command(flatten)]
    pixels: Pixels,
}

/// An expression, and how the bands of any input are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct Pixels {
    /// Give a band a name for --expr and --where [default band: 1]
    #[arg(short = 'i', long = "input", value_name = "NAME=FILE[:BAND]", value_parser = parse_named, requires = "expr")]
    named: Vec<Named>,
    /// An expression in NumPy's spelling, such as '(nir - red) / (nir + red)', or an index, such as ndvi;
    /// repeat it for more
    #[arg(long, allow_hyphen_values = true, requires = "named")]
    expr: Vec<String>,
    /// Leave out the pixels where this does not hold, such as 'scl in (4, 5)'
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true, requires = "expr")]
    condition: Option<String>,
    /// Take the files, or those that an input's pattern matches, as tiles of one raster; the last with a value wins
    #[arg(long)]
    mosaic: bool,
    /// The nodata value of all inputs, in place of their own; or none
    #[arg(long, value_name = "V", allow_hyphen_values = true, value_parser = parse_override)]
    nodata: Option<Nodata>,
    /// Apply each band's scale and offset; indices and weights always do
    #[arg(long)]
    unscale: bool,
    /// How a coarser input, or each, is split: nearest repeats a pixel, and sum divides it evenly
    #[arg(long, value_name = "[NAME=]METHOD", value_parser = parse_resample, requires = "expr")]
    resample: Vec<(Option<String>, Resampling)>,
    /// Keep the pixels whose centres lie in this box, in the raster's coordinates; longitudes wrap
    #[arg(long, value_name = "LEFT,BOTTOM,RIGHT,TOP", allow_hyphen_values = true, value_parser = parse_numbers::<4>)]
    bbox: Option<[f64; 4]>,
}

#[derive(Clone)]
struct Named {
    name: String,
    file: String,
    band: Option<usize>,
}

#[derive(Clone, Copy)]
struct Nodata(Option<Scalar>);

/// The inputs that `--keep-going` has passed over.
#[must_use]
pub struct Skipped {
    keep_going: bool,
    count: usize,
    total: usize,
}

impl Inputs {
    /// Calls `work` on the source of each file, or of the expression.
    pub fn for_each(&self, runner: &Runner, mut work: impl FnMut(Source) -> Outcome) -> Outcome<Skipped> {
        let mut skipped = Skipped { keep_going: self.keep_going, count: 0, total: self.files.len() };
        if self.files.is_empty() {
            for source in self.pixels.expressions(runner)? {
                let source = self.pixels.refine(source)?;
                warn(runner, &source.warnings());
                work(source)?;
            }
        }
        let bands: Vec<_> = self.bands.iter().map(|&band| band.into()).collect();
        for files in self.files.chunks(if self.pixels.mosaic { usize::MAX } else { 1 }) {
            let source = self.pixels.open(runner, files).and_then(|raster| Source::bands(&raster, &bands));
            let source = source.and_then(|source| self.pixels.refine(source));
            source.map_err(Failure::from).and_then(&mut work).or_else(|failure| skipped.add(failure))?;
        }
        Ok(skipped)
    }

    /// The number of the band that is the layer at `index` of each file's source.
    pub fn band(&self, index: usize) -> usize {
        self.bands.get(index).map_or(index + 1, |&band| band.into())
    }
}

impl Pixels {
    /// All expressions as layers of one source.
    pub fn joined(&self, runner: &Runner) -> Outcome<Source> {
        Ok(self.refine(Source::join_all(&self.expressions(runner)?)?)?)
    }

    /// A source for each, of which there is at least one.
    fn expressions(&self, runner: &Runner) -> Outcome<Vec<Source>> {
        if self.expr.is_empty() {
            return Err(Failure::usage("-i and --expr are required"));
        }
        // Bands of one file are decoded together if they share its raster.
        let mut rasters = HashMap::new();
        let mut inputs = Vec::new();
        for Named { name, file, band } in &self.named {
            if !rasters.contains_key(file) {
                rasters.insert(file, self.open(runner, &[file.into()])?);
            }
            let raster = &rasters[file];
            if band.is_none() && raster.band_count() > 1 {
                let (file, bands) = (raster.name(), raster.band_count());
                runner.warn(format!("{file} has {bands} bands, and {name} is the first; {name}={file}:1 says so"));
            }
            inputs.push(Input::new(name, raster, band.unwrap_or(1)));
        }
        let of_text = |text: &String| {
            let mut source = Source::expression(&inputs, text, self.condition.as_deref())?;
            for (name, method) in &self.resample {
                source = source.resampled(name.as_deref(), *method).map_err(Failure::usage)?;
            }
            Ok(source)
        };
        self.expr.iter().map(of_text).collect()
    }

    /// There is one location, unless they make a mosaic.
    fn open(&self, runner: &Runner, locations: &[PathBuf]) -> treefold_raster::Result<Raster> {
        let open = |location: &PathBuf| {
            runner.open_as(location, |raster| match self.nodata {
                Some(Nodata(nodata)) => raster.with_nodata(nodata),
                None => raster,
            })
        };
        if !self.mosaic {
            return open(&locations[0]);
        }
        let tiles = locations.iter().map(Raster::matching).collect::<Result<Vec<_>, _>>()?;
        Raster::mosaic(&tiles.iter().flatten().map(open).collect::<Result<Vec<_>, _>>()?)
    }

    fn refine(&self, mut source: Source) -> treefold_raster::Result<Source> {
        if self.unscale {
            source = source.unscaled()?;
        }
        match self.bbox {
            Some(bounds) => source.within(bounds),
            None => Ok(source),
        }
    }
}

impl Skipped {
    /// Reports the failure of a file and goes on, or gives it back.
    pub fn tolerate(&mut self, error: treefold_raster::Error) -> treefold_raster::Result<()> {
        if !self.keep_going {
            return Err(error);
        }
        Failure::from(error).print();
        self.count += 1;
        Ok(())
    }

    pub fn add(&mut self, failure: Failure) -> Outcome {
        if !(self.keep_going && failure.concerns_one_input()) {
            return Err(failure);
        }
        failure.print();
        self.count += 1;
        Ok(())
    }

    /// Fails if any input was passed over.
    pub fn finish(self) -> Outcome {
        match self.count {
            0 => Ok(()),
            count => Err(Failure::input(format!("{count} of {} files failed", self.total))),
        }
    }
}

/// Prints warnings of a source, with the options that they name spelled as flags.
pub fn warn(runner: &Runner, warnings: &[String]) {
    for warning in warnings {
        runner.warn(warning.replace("`resample`", "--resample").replace("`unscale`", "--unscale"));
    }
}

fn parse_resample(text: &str) -> Result<(Option<String>, Resampling), treefold_raster::Error> {
    let (name, method) = text.split_once('=').map_or((None, text), |(name, method)| (Some(name.trim()), method));
    Ok((name.map(str::to_owned), method.parse()?))
}

fn parse_named(text: &str) -> Result<Named, String> {
    // A URL without a name has its first = in the query string, which must not be taken for a file and printed.
    let parts = text.split_once('=').filter(|(name, file)| !(name.is_empty() || name.contains(':') || file.is_empty()));
    let (name, file) = parts.ok_or("expected NAME=FILE or NAME=FILE:BAND")?;
    let with_band = file.rsplit_once(':').and_then(|(file, band)| Some((file, band.parse().ok()?)));
    let (file, band) = match with_band {
        // A file's own name may end like a band.
        _ if Path::new(file).is_file() => (file, None),
        Some((_, 0)) => return Err("bands count from 1".to_owned()),
        Some((file, band)) => (file, Some(band)),
        None => (file, None),
    };
    Ok(Named { name: name.trim().to_owned(), file: file.to_owned(), band })
}

pub fn parse_number(text: &str) -> Result<Scalar, String> {
    parse_nodata(text).filter(|_| !text.contains(',')).ok_or_else(|| "expected a number".to_owned())
}

fn parse_override(text: &str) -> Result<Nodata, String> {
    if text.eq_ignore_ascii_case("none") { Ok(Nodata(None)) } else { parse_number(text).map(Some).map(Nodata) }
}
