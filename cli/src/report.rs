//! Results on standard output. They are printed at the end, so a failure leaves no partial figures.

use std::io::{self, BufWriter, Write};

use treefold::{Context, Device, DeviceInfo};

use crate::table::Table;
use crate::value::Row;
use crate::{Failure, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns, with floats rounded
    Table,
    /// One object, with floats in full
    Json,
    /// A header and a line for each result, with floats in full
    Csv,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How results are printed
    #[arg(short, long, value_enum, default_value = "table")]
    pub format: Format,
}

/// Rows of results, and the device that computed them.
#[derive(serde::Serialize)]
pub struct Report {
    device: Row,
    results: Vec<Row>,
}

impl Report {
    /// For work that `context` has done. Under `auto` it may have left its GPU unused.
    pub fn new(context: &Context) -> Self {
        let unused = context.device() == Device::Auto && context.counters().gpu_calls == 0;
        let device = if unused { describe(&DeviceInfo::cpu()) } else { describe(context.device_info()) };
        Self { device, results: Vec::new() }
    }

    pub fn push(&mut self, row: Row) {
        self.results.push(row);
    }

    pub fn rows(&self) -> &[Row] {
        &self.results
    }

    pub fn print(&self, format: Format) -> Outcome {
        print(format, self, self.rows())
    }
}

/// The columns that name a device.
pub fn describe(device: &DeviceInfo) -> Row {
    Row::from_iter([("kind", device.kind()), ("name", device.name()), ("backend", device.backend())])
}

/// Prints `rows` as columns, or as JSON the `document` that holds them.
pub fn print(format: Format, document: &impl serde::Serialize, rows: &[Row]) -> Outcome {
    to_stdout(|out| match format {
        Format::Table => Table::new(rows).write_aligned(out),
        Format::Csv => Table::new(rows).write_csv(out),
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, document)?;
            writeln!(out)
        }
    })
}

/// A reader that leaves early, as `head` does, is no failure.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::input(format!("the results cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}
