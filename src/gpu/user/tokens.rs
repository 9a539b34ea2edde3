//! WGSL as words and signs. A browser has no naga, and this is all that it takes to rename and to read signatures.

/// A name, a keyword, a part of a number, or one character of punctuation.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    /// In bytes.
    pub(super) offset: usize,
    /// Whether a blank or a comment comes before it.
    pub(super) is_spaced: bool,
}

impl Token<'_> {
    pub(super) fn starts_loop(&self) -> bool {
        matches!(self.text, "for" | "while" | "loop")
    }

    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(is_in_word)
    }
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(character: char) -> bool {
    is_line_break(character) || matches!(character, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !(character.is_ascii() || is_blank(character))
}

pub(super) fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut offset, mut is_spaced) = (Vec::new(), 0, false);
    while let Some(first) = source[offset..].chars().next() {
        let rest = &source[offset..];
        let (length, is_token) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find(is_line_break).unwrap_or(rest.len()), false),
            [b'/', b'*', ..] => (comment_length(rest.as_bytes()), false),
            _ if is_in_word(first) => (rest.find(|character| !is_in_word(character)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), !is_blank(first)),
        };
        if is_token {
            tokens.push(Token { text: &rest[..length], offset, is_spaced });
        }
        (offset, is_spaced) = (offset + length, !is_token);
    }
    tokens
}

/// That of the block comment that starts the text. Such comments nest.
fn comment_length(text: &[u8]) -> usize {
    let (mut length, mut depth) = (2, 1);
    while depth > 0 && length < text.len() {
        (length, depth) = match text[length..] {
            [b'/', b'*', ..] => (length + 2, depth + 1),
            [b'*', b'/', ..] => (length + 2, depth - 1),
            _ => (length + 1, depth),
        };
    }
    length
}

/// The tokens of each declaration at module scope, from its attributes to its last brace or semicolon.
pub(super) fn declarations<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> {
    let mut depth = 0usize;
    tokens.split_inclusive(move |token| {
        match token.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(token.text, "}" | ";")
    })
}

/// The items of the list whose opening bracket is the first token, and what follows its closing one.
pub(super) fn list<'a, 'b>(tokens: &'b [Token<'a>]) -> (Vec<&'b [Token<'a>]>, &'b [Token<'a>]) {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 1);
    for (at, token) in tokens.iter().enumerate().skip(1) {
        match token.text {
            "(" | "<" | "{" => depth += 1,
            ")" | ">" | "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && token.text == ",") {
            // A list may end with a comma.
            items.extend(Some(&tokens[start..at]).filter(|item| !item.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            return (items, &tokens[start..]);
        }
    }
    (items, &[])
}

pub(super) fn without_attributes<'a, 'b>(mut tokens: &'b [Token<'a>]) -> &'b [Token<'a>] {
    while let [Token { text: "@", .. }, _, rest @ ..] = tokens {
        tokens = if matches!(rest, [Token { text: "(", .. }, ..]) { list(rest).1 } else { rest };
    }
    tokens
}
