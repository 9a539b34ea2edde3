//! Rows as columns: aligned for people, or as CSV.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::io::{self, Write};

use crate::text::{csv_field, printable};
use crate::value::{Row, Value, exact_text};

/// The significant digits of a float in an aligned table, unless more stand before its point.
const DIGITS: i32 = 7;

/// Rows that can be gone through more than once, so that they need not all be held.
pub trait Rows: Iterator<Item: Borrow<Row>> + Clone {}

impl<I: Iterator<Item: Borrow<Row>> + Clone> Rows for I {}

/// The columns of some rows, in the order in which they first appear.
#[derive(Default)]
pub struct Table {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Table {
    pub fn new(rows: impl Rows) -> Self {
        let mut table = Self::default();
        for row in rows {
            let mut next = 0;
            row.borrow().visit(&mut |name, _| {
                next = 1 + table.column(name, next).unwrap_or_else(|| {
                    table.positions.insert(name.to_owned(), table.names.len());
                    table.names.push(name.to_owned());
                    table.names.len() - 1
                });
            });
        }
        table
    }

    /// Most rows have their columns in order, and so at the `expected` one.
    fn column(&self, name: &str, expected: usize) -> Option<usize> {
        let is_expected = self.names.get(expected).is_some_and(|known| known == name);
        if is_expected { Some(expected) } else { self.positions.get(name).copied() }
    }

    /// A value for each column.
    fn cells<'a>(&self, row: &'a Row) -> Vec<&'a Value> {
        let (mut cells, mut next) = (vec![&Value::Null; self.names.len()], 0);
        row.visit(&mut |name, value| {
            if let Some(column) = self.column(name, next) {
                (cells[column], next) = (value, column + 1);
            }
        });
        cells
    }

    pub fn write_csv(&self, rows: impl Rows, out: &mut dyn Write) -> io::Result<()> {
        if !self.names.is_empty() {
            writeln!(out, "{}", self.names.iter().map(|name| csv_field(name)).collect::<Vec<_>>().join(","))?;
        }
        let mut line = Vec::new();
        for row in rows {
            line.clear();
            for (column, value) in self.cells(row.borrow()).into_iter().enumerate() {
                line.extend((column > 0).then_some(b','));
                match value {
                    Value::Null => {}
                    Value::Float(value) => line.extend(exact_text(*value).bytes()),
                    Value::Text(text) => line.extend(csv_field(text).bytes()),
                    Value::List(_) => line.extend(csv_field(&json_text(value)).bytes()),
                    other => serde_json::to_writer(&mut line, other)?,
                }
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    /// Labels are not repeated: those that all of several rows share are a title, and the others stand where they change.
    pub fn write_aligned(&self, rows: impl Rows, out: &mut dyn Write) -> io::Result<()> {
        let mut looks = self.looks(rows.clone());
        if let Some(second) = rows.clone().nth(1) {
            let cells = looks.iter_mut().zip(self.cells(second.borrow()));
            let shared = cells.filter(|(look, value)| look.is_label && !look.varies && **value != Value::Null);
            let title = Vec::from_iter(shared.map(|(look, value)| {
                look.is_shown = false;
                short_text(value)
            }));
            if !title.is_empty() {
                writeln!(out, "{}", title.join(", "))?;
            }
        }
        self.write_lines(&looks, rows, out)
    }

    fn looks(&self, rows: impl Rows) -> Vec<Look> {
        let mut looks = Vec::from_iter(self.names.iter().map(|name| Look::of_heading(name)));
        for row in rows {
            looks.iter_mut().zip(self.cells(row.borrow())).for_each(|(look, value)| look.make_room(value));
        }
        looks
    }

    fn write_lines(&self, looks: &[Look], rows: impl Rows, out: &mut dyn Write) -> io::Result<()> {
        let mut write_line = |texts: Vec<String>| {
            let shown = looks.iter().zip(texts).filter(|(look, _)| look.is_shown);
            match shown.map(|(look, text)| look.padded(&text)).collect::<String>() {
                line if line.is_empty() => Ok(()),
                line => writeln!(out, "{}", line.trim_end()),
            }
        };
        write_line(self.names.iter().map(|name| heading(name)).collect())?;
        let mut above = Vec::new();
        for row in rows {
            let mut texts = Vec::from_iter(self.cells(row.borrow()).into_iter().map(short_text));
            let labels = texts.iter_mut().zip(looks).filter(|(_, look)| look.is_label).map(|(text, _)| text);
            let mut labels = Vec::from_iter(labels);
            if labels.iter().map(|text| &**text).eq(&above) {
                labels.iter_mut().for_each(|text| text.clear());
            } else {
                above = labels.iter().map(|text| (**text).clone()).collect();
            }
            write_line(texts)?;
        }
        Ok(())
    }
}

/// How a column is aligned.
struct Look {
    width: usize,
    is_text: bool,
    is_shown: bool,
    /// Whether it says what the figures are of.
    is_label: bool,
    /// The first value of a label, and whether any other differs.
    first: Option<Value>,
    varies: bool,
}

impl Look {
    fn of_heading(name: &str) -> Self {
        Self {
            width: heading(name).chars().count(),
            is_text: false,
            // An expression has neither.
            is_shown: !matches!(name, "path" | "band"),
            is_label: matches!(name, "path" | "expr" | "dtype"),
            first: None,
            varies: false,
        }
    }

    fn make_room(&mut self, value: &Value) {
        self.width = self.width.max(short_text(value).chars().count());
        self.is_text |= matches!(value, Value::Text(_));
        self.is_shown |= *value != Value::Null;
        self.varies |= self.is_label && self.first.get_or_insert_with(|| value.clone()) != value;
    }

    fn padded(&self, text: &str) -> String {
        let width = self.width.min(u16::MAX.into());
        if self.is_text { format!("{text:<width$}  ") } else { format!("{text:>width$}  ") }
    }
}

fn heading(name: &str) -> String {
    match name.split_once('.') {
        Some(("percentiles", percent)) => format!("p{percent}"),
        Some(("properties", property)) => printable(property, &[]),
        _ => printable(name, &[]),
    }
}

fn json_text(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// A value as the aligned table shows it.
pub fn short_text(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::Float(value) => rounded(*value),
        Value::Text(text) => printable(text, &[]),
        other => printable(&json_text(other), &[]),
    }
}

/// A float in as many digits as people read.
pub fn rounded(value: f64) -> String {
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        None => exact_text(value),
        Some((_, exponent @ -5..16)) => trimmed(&format!("{value:.*}", (DIGITS - 1 - exponent).max(0) as usize)),
        Some((digits, exponent)) => format!("{}e{exponent}", trimmed(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_rounded_for_people() {
        let values = [0.0, 100.0, 0.816496580927726, -1234567890.4, 9.9999999, 3.4028235e38, 1.5e-9, f64::NAN];
        assert_eq!(values.map(rounded), ["0", "100", "0.8164966", "-1234567890", "10", "3.402823e38", "1.5e-9", "nan"]);
    }
}
