//! Text from users' files stays text: it cannot steer a terminal or become a formula in a spreadsheet.

use std::io::{self, IsTerminal, Write};

/// Returns to the start of the line and erases it.
pub const CLEAR_LINE: &str = "\r\x1b[K";

/// `text` with control characters and direction overrides spelled out, except those in `kept`.
pub fn printable(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers && !kept.contains(&character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A CSV field that a spreadsheet shows as `text`.
pub fn csv_field(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let text = format!("{guard}{}", printable(text, &['\n']));
    // Some spreadsheets split at semicolons.
    if text.contains([',', ';', '"', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

/// Prints `label: message` in place of any progress bar.
pub fn to_stderr(label: &str, message: &str) {
    let clear = if io::stderr().is_terminal() { CLEAR_LINE } else { "" };
    // There is nowhere to report a failure of this.
    let _ = writeln!(io::stderr(), "{clear}{label}: {}", printable(message, &['\n']));
}
