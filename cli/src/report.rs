//! Results on standard output. They are printed at the end, so a failure leaves no partial figures.

use std::borrow::Borrow;
use std::io::{self, BufWriter, Write};

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use treefold::{Context, Device, DeviceInfo};

use crate::table::{Rows, Table};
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

    pub fn print(&self, format: Format) -> Outcome {
        self.print_rows(format, self.results.iter())
    }

    /// Prints these in place of any that were pushed. They are made as they are needed, and never all held.
    pub fn print_rows(&self, format: Format, rows: impl Rows) -> Outcome {
        print_rows(format, &Document { device: &self.device, results: Listed(rows.clone()) }, rows)
    }
}

struct Document<'a, R> {
    device: &'a Row,
    results: Listed<R>,
}

impl<R: Rows> Serialize for Document<'_, R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(Some(2))?;
        members.serialize_entry("device", self.device)?;
        members.serialize_entry("results", &self.results)?;
        members.end()
    }
}

struct Listed<R>(R);

impl<R: Rows> Serialize for Listed<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        self.0.clone().try_for_each(|row| list.serialize_element::<Row>(row.borrow()))?;
        list.end()
    }
}

/// The columns that name a device.
pub fn describe(device: &DeviceInfo) -> Row {
    Row::from_iter([("kind", device.kind()), ("name", device.name()), ("backend", device.backend())])
}

/// Prints `rows` as columns, or as JSON the `document` that holds them.
pub fn print(format: Format, document: &impl Serialize, rows: &[Row]) -> Outcome {
    print_rows(format, document, rows.iter())
}

fn print_rows(format: Format, document: &impl Serialize, rows: impl Rows) -> Outcome {
    to_stdout(|out| match format {
        Format::Table => Table::new(rows.clone()).write_aligned(rows, out),
        Format::Csv => Table::new(rows.clone()).write_csv(rows, out),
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
