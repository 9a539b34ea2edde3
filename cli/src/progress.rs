//! The progress bar.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::text::{CLEAR_LINE, printable};

/// Quicker work shows no bar.
const DELAY: Duration = Duration::from_millis(500);
const BAR_WIDTH: usize = 24;
const NAME_WIDTH: usize = 30;

pub struct Bar {
    started: Instant,
    pass_started: Instant,
    visible: bool,
}

impl Bar {
    pub fn new() -> Self {
        Self { started: Instant::now(), pass_started: Instant::now(), visible: false }
    }

    /// `fraction` runs from 0 to 1 in each pass.
    pub fn update(&mut self, name: &str, fraction: f64) {
        if fraction == 0.0 {
            self.pass_started = Instant::now();
        }
        if fraction >= 1.0 {
            self.clear();
        } else if self.started.elapsed() >= DELAY {
            self.visible = true;
            draw(&line(name, fraction, self.pass_started.elapsed()));
        }
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.visible) {
            draw("");
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

fn draw(line: &str) {
    // A bar that cannot be drawn is no reason to stop.
    let _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
}

fn line(name: &str, fraction: f64, elapsed: Duration) -> String {
    let name = printable(name, &[]);
    let name: String = name.chars().skip(name.chars().count().saturating_sub(NAME_WIDTH)).collect();
    let filled = "#".repeat((fraction * BAR_WIDTH as f64) as usize);
    let mut line = format!("{name} [{filled:BAR_WIDTH$}] {:3.0}%", (100.0 * fraction).floor());
    if elapsed >= DELAY && fraction > 0.0 {
        let left = (elapsed.as_secs_f64() * (1.0 - fraction) / fraction).ceil() as u64;
        line += &format!(", {}:{:02} left", left / 60, left % 60);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_share_done_and_the_time_left() {
        assert_eq!(
            line("dem.tif", 0.25, Duration::from_secs(30)),
            "dem.tif [######                  ]  25%, 1:30 left"
        );
    }
}
