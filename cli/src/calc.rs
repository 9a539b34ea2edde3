//! `treefold calc`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use signal_hook::consts::{SIGINT, SIGTERM};
use treefold::{DType, Resampling, Scalar};
use treefold_raster::{Compression, WriteOptions};

use crate::common::Common;
use crate::inputs::{self, Pixels, parse_number};
use crate::report::{Format, Report};
use crate::value::Row;
use crate::{Failure, Outcome};

const DTYPES: [&str; 11] =
    ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"];

const OVERVIEWS: [&str; 3] = ["average", "nearest", "mode"];

#[derive(clap::Args)]
#[command(mut_arg("expr", |expr| expr.required(true)))]
pub struct Args {
    /// The GeoTIFF to write
    #[arg(short, long, value_name = "OUT.tif", value_hint = ValueHint::FilePath)]
    output: PathBuf,
    /// The type of its samples; for integers, values are rounded and clipped [default: one that holds every result]
    #[arg(long, value_name = "T")]
    #[arg(value_parser = PossibleValuesParser::new(DTYPES).try_map(|name| name.parse::<DType>()))]
    dtype: Option<DType>,
    /// Its nodata value [default: NaN, or an integer that no pixel has]
    #[arg(long, value_name = "V", allow_hyphen_values = true, value_parser = parse_number)]
    output_nodata: Option<Scalar>,
    /// How its tiles are compressed
    #[arg(long, value_name = "METHOD", default_value = "deflate")]
    #[arg(value_parser = compressions())]
    compress: Compression,
    /// Write a cloud-optimised GeoTIFF, with overviews
    #[arg(long)]
    cog: bool,
    /// How its overviews are made [default: nearest]
    #[arg(long, value_name = "METHOD", requires = "cog")]
    #[arg(value_parser = PossibleValuesParser::new(OVERVIEWS).try_map(|name| name.parse::<Resampling>()))]
    overviews: Option<Resampling>,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
    /// Write a BigTIFF even below 4 GiB
    #[arg(long)]
    bigtiff: bool,
    /// Also print a description of the file
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    pixels: Pixels,
    #[command(flatten)]
    common: Common,
}

fn compressions() -> impl TypedValueParser<Value = Compression> {
    PossibleValuesParser::new(Compression::ALL.iter().map(|method| method.name()))
        .try_map(|name| name.parse::<Compression>())
}

pub fn run(args: Args) -> Outcome {
    let runner = args.common.start()?;
    let source = args.pixels.joined(&runner)?;
    let options =
        WriteOptions::new().dtype(args.dtype).nodata(args.output_nodata).cog(args.cog).overviews(args.overviews);
    let options = options.overwrite(args.overwrite).bigtiff(args.bigtiff).compression(args.compress);
    catch_signals(&runner.signal)?;
    let written = runner.job().write(&source, &args.output, &options).map_err(|error| {
        match runner.signal.load(Ordering::Relaxed) {
            0 => error.into(),
            signal => Failure::interrupted(signal),
        }
    })?;

    let path = args.output.to_string_lossy();
    inputs::warn(&runner, &written.warnings);
    if written.altered > 0 {
        let (count, dtype) = (written.altered, written.dtype);
        runner.warn(format!(
            "{path}: {count} of its values did not fit {dtype}, or came out as nodata; \
             another --dtype or --output-nodata keeps them"
        ));
    }
    let Some(format) = args.format else { return Ok(()) };
    let row = Row::default().with("path", &*path).with("dtype", written.dtype.name());
    let row = row.with("width", written.grid.width()).with("height", written.grid.height());
    let mut report = Report::new(runner.job().context());
    report.push(row.with("nodata", written.nodata).with("altered", written.altered));
    report.print(format)
}

/// Lets the job end by itself and remove its temporary file. A second Ctrl-C ends the process at once.
fn catch_signals(caught: &Arc<AtomicUsize>) -> io::Result<()> {
    let repeated = Arc::default();
    signal_hook::flag::register_conditional_shutdown(SIGINT, 128 + SIGINT, Arc::clone(&repeated))?;
    signal_hook::flag::register(SIGINT, repeated)?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    #[cfg(unix)]
    if !ignore(signal_hook::consts::SIGHUP) {
        let signal = signal_hook::consts::SIGHUP;
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    // With this caught, passing a limit on file size is an ordinary failure to write.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

/// Ignores a signal, and says whether it was ignored before, as `nohup` leaves a hangup.
#[cfg(unix)]
#[allow(unsafe_code)]
fn ignore(number: std::ffi::c_int) -> bool {
    const SIG_IGN: usize = 1;
    unsafe extern "C" {
        fn signal(number: std::ffi::c_int, handler: usize) -> usize;
    }
    // SAFETY: this is the C library's declaration, and ignoring a signal runs no handler.
    unsafe { signal(number, SIG_IGN) == SIG_IGN }
}
