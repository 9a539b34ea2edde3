//! Histograms drawn in the terminal.

use std::io::{self, Write};

use crate::table::rounded;

const WIDTH: u128 = 48;
/// A character's width filled by none to seven eighths.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A line for each bin: its edges, its count and a bar.
pub fn draw(out: &mut dyn Write, edges: &[f64], counts: &[u64]) -> io::Result<()> {
    let mut labels: Vec<_> = edges.iter().map(|&edge| rounded(edge)).collect();
    if labels.windows(2).any(|pair| pair[0] == pair[1]) {
        labels = edges.iter().map(f64::to_string).collect();
    }
    let tallest = counts.iter().copied().max().unwrap_or(0).max(1);
    let (label_width, count_width) = (labels.iter().map(String::len).max().unwrap_or(0), tallest.to_string().len());
    for (edges, &count) in labels.windows(2).zip(counts) {
        // Rounding up keeps every bin that holds a value visible.
        let eighths = (u128::from(count) * WIDTH * 8).div_ceil(tallest.into()) as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let line = format!("{:>label_width$} to {:>label_width$}  {count:>count_width$}  {bar}", edges[0], edges[1]);
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
