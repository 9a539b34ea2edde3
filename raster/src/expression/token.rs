//! From text to tokens.

use std::ops::Range;

use super::error::{Fault, Parsed};

/// Longer ones come first.
const SYMBOLS: [&str; 24] = [
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "<", ">", "(", ")",
    "[", "]", ",",
];
pub(super) const KEYWORDS: [&str; 4] = ["and", "or", "not", "in"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TokenKind<'a> {
    Integer(i128),
    Real(f64),
    Name(&'a str),
    /// An operator, a bracket or a keyword.
    Symbol(&'a str),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind<'a>,
    pub span: Range<usize>,
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(is_word) && !KEYWORDS.contains(&text)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The tokens of `text`, the last of which is `End`.
pub(super) fn tokenize(text: &str) -> Parsed<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (kind, len) = if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            let len = number_len(rest);
            match number(&rest[..len]) {
                Some(kind) => (kind, len),
                None => return Fault::at(&(start..start + len), "this is not a number"),
            }
        } else if is_word(first) {
            let bare = ["np.", "numpy."].iter().find_map(|module| rest.strip_prefix(module)).unwrap_or(rest);
            let word = &bare[..bare.find(|c| !is_word(c)).unwrap_or(bare.len())];
            let kind = if KEYWORDS.contains(&word) { TokenKind::Symbol(word) } else { TokenKind::Name(word) };
            (kind, rest.len() - bare.len() + word.len())
        } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            (TokenKind::Symbol(symbol), symbol.len())
        } else {
            return Fault::at(&(start..start + first.len_utf8()), unexpected(first));
        };
        tokens.push(Token { kind, span: start..start + len });
        rest = rest[len..].trim_start();
    }
    tokens.push(Token { kind: TokenKind::End, span: text.len()..text.len() });
    Ok(tokens)
}

fn unexpected(character: char) -> String {
    let hint = match character {
        '=' => "; compare with ==",
        '!' => "; negate with ~ or not",
        '\u{2212}' | '\u{2013}' | '\u{2014}' => "; write a plain -",
        '\u{d7}' | '\u{b7}' => "; multiply with *",
        '?' | ':' => "; choose with where(condition, a, b)",
        _ => "",
    };
    format!("unexpected character {character:?}{hint}")
}

fn number_len(text: &str) -> usize {
    let hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let is_exponent_sign =
        |index: usize, c| matches!(c, '+' | '-') && !hexadecimal && text[..index].ends_with(['e', 'E']);
    let mut characters = text.char_indices();
    characters
        .find(|&(index, c)| !(is_word(c) || c == '.' || is_exponent_sign(index, c)))
        .map_or(text.len(), |end| end.0)
}

fn number(text: &str) -> Option<TokenKind<'static>> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let radix = match text.get(..2) {
        Some("0x") => 16,
        Some("0o") => 8,
        Some("0b") => 2,
        _ => {
            return text
                .parse::<u64>()
                .map(|value| TokenKind::Integer(value.into()))
                .or(text.parse().map(TokenKind::Real))
                .ok();
        }
    };
    u64::from_str_radix(&text[2..], radix).ok().map(|value| TokenKind::Integer(value.into()))
}
