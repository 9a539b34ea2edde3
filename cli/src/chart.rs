//! Histograms drawn in the terminal.

use std::io::{self, Write};

use treefold::Scalar;

use crate::table::{rounded, short_text};

const WIDTH: f64 = 48.0;
/// A character's width filled by none to seven eighths.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A line for each bin: its edges, its count and a bar.
pub fn draw(out: &mut dyn Write, edges: &[f64], counts: &[Scalar]) -> io::Result<()> {
    let mut labels: Vec<_> = edges.iter().map(|&edge| rounded(edge)).collect();
    if labels.windows(2).any(|pair| pair[0] == pair[1]) {
        labels = edges.iter().map(f64::to_string).collect();
    }
    let tallest = counts.iter().map(|count| count.to_f64()).fold(f64::MIN_POSITIVE, f64::max);
    let figures: Vec<_> = counts.iter().map(|&count| short_text(&count.into())).collect();
    let [label_width, count_width] = [&labels, &figures].map(|texts| texts.iter().map(String::len).max().unwrap_or(0));
    for ((edges, count), figure) in labels.windows(2).zip(counts).zip(&figures) {
        // Rounding up keeps every bin that holds a value visible.
        let eighths = (count.to_f64() * WIDTH * 8.0 / tallest).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let line = format!("{:>label_width$} to {:>label_width$}  {figure:>count_width$}  {bar}", edges[0], edges[1]);
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
