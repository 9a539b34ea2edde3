//! Rows as columns: aligned for people, or as CSV.

use std::collections::HashMap;
use std::io::{self, Write};

use crate::text::{csv_field, printable};
use crate::value::{Row, Value, exact_text};

/// The significant digits of a float in an aligned table, unless more stand before its point.
const DIGITS: i32 = 7;

/// The columns of all rows, in the order in which they first appear.
pub struct Table<'a> {
    names: Vec<String>,
    /// A row ends at its last value.
    rows: Vec<Vec<&'a Value>>,
}

impl<'a> Table<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let (mut names, mut positions) = (Vec::new(), HashMap::new());
        let mut place = |row: &'a Row| {
            let mut cells = Vec::new();
            for (name, value) in row.flattened() {
                let column = *positions.entry(name).or_insert_with_key(|name| {
                    names.push(name.clone());
                    names.len() - 1
                });
                cells.resize(cells.len().max(column + 1), &Value::Null);
                cells[column] = value;
            }
            cells
        };
        let rows = rows.iter().map(&mut place).collect();
        Self { names, rows }
    }

    fn column(&self, column: usize) -> impl Iterator<Item = &Value> {
        self.rows.iter().map(move |row| cell(row, column))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let field = |value: &Value| match value {
            Value::Null => String::new(),
            Value::Float(value) => exact_text(*value),
            Value::Text(text) => csv_field(text),
            Value::List(_) => csv_field(&json_text(value)),
            other => json_text(other),
        };
        if !self.rows.is_empty() {
            writeln!(out, "{}", self.names.iter().map(|name| csv_field(name)).collect::<Vec<_>>().join(","))?;
        }
        for row in &self.rows {
            let fields: Vec<_> = (0..self.names.len()).map(|column| field(cell(row, column))).collect();
            writeln!(out, "{}", fields.join(","))?;
        }
        Ok(())
    }

    pub fn write_aligned(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = vec![String::new(); 1 + self.rows.len()];
        for (column, name) in self.names.iter().enumerate() {
            // An expression has neither.
            if matches!(name.as_str(), "path" | "band") && self.column(column).all(|value| *value == Value::Null) {
                continue;
            }
            let is_text = self.column(column).any(|value| matches!(value, Value::Text(_)));
            let texts: Vec<_> = [heading(name)].into_iter().chain(self.column(column).map(short_text)).collect();
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).min(u16::MAX.into());
            for (line, text) in lines.iter_mut().zip(texts) {
                *line += &if is_text { format!("{text:<width$}  ") } else { format!("{text:>width$}  ") };
            }
        }
        lines.iter().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }
}

fn cell<'a>(row: &[&'a Value], column: usize) -> &'a Value {
    row.get(column).copied().unwrap_or(&Value::Null)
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
