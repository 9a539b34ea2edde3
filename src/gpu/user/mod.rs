//! WGSL that a user has written: checking it, reading its signatures, and giving it names that no other text has.

mod signature;
mod tokens;
mod validate;

use std::fmt::Display;
use std::hash::{Hash, Hasher};

pub(crate) use signature::Type;
use tokens::{Token, declarations, tokens, without_attributes};

use super::Gpu;
use crate::numeric::checksum;
use crate::{DType, Error, Result};

/// In a browser without a GPU nothing has checked the text, so its aliases may form a ring.
const MAX_ALIAS_DEPTH: usize = 16;

/// A user's text as a kernel takes it. Equal texts give equal code, and so share their pipelines.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct UserCode {
    id: u64,
    has_loop: bool,
    /// The text, renamed, and the functions by which a kernel calls it. Neither may use an alias of ours.
    pub(super) pieces: [String; 2],
}

impl UserCode {
    /// Whether an invocation must take only a few elements, so that its loops make all their turns.
    pub(crate) fn needs_few_steps(&self, gpu: &Gpu) -> bool {
        self.has_loop && gpu.may_cut_loops()
    }
}

impl Hash for UserCode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// A valid text of pure functions, with their constants and types.
pub(crate) struct UserText<'a> {
    source: &'a str,
    tokens: Vec<Token<'a>>,
    /// What it declares at module scope: each name, and the tokens from its keyword on.
    declared: Vec<(&'a str, Vec<Token<'a>>)>,
    id: u64,
}

impl<'a> UserText<'a> {
    /// Only a browser needs a `gpu` to find mistakes.
    pub(crate) async fn read(source: &'a str, gpu: Option<&Gpu>) -> Result<UserText<'a>> {
        let tokens = tokens(source);
        let named = |declaration| match without_attributes(declaration) {
            all @ [Token { text: "fn" | "const" | "struct" | "alias", .. }, name, ..] => Some((name.text, all.into())),
            _ => None,
        };
        let declared = declarations(&tokens).filter_map(named).collect();
        let text = UserText { source, tokens, declared, id: checksum(source.as_bytes()) };
        text.check_purity()?;
        match validate::first_mistake(source, gpu).await {
            Some((offset, message)) => Err(text.mistake(offset, message)),
            None => Ok(text),
        }
    }

    /// Refuses what belongs to a whole shader, and what would make one element's result depend on the others.
    fn check_purity(&self) -> Result<()> {
        for declaration in declarations(&self.tokens) {
            let (attributes, rest) = declaration.split_at(declaration.len() - without_attributes(declaration).len());
            let is_entry_point = attributes.iter().any(|token| matches!(token.text, "compute" | "vertex" | "fragment"));
            let why = match rest.first().map_or("", |keyword| keyword.text) {
                "fn" if is_entry_point => "an entry point: treefold writes the kernel that calls it",
                "var" => "a binding or a variable at module scope: pass values as operands",
                "override" => "an override: use a `const`, or pass the value as an operand",
                "enable" | "requires" | "diagnostic" => "a directive: it must suit any GPU",
                _ => continue,
            };
            return Err(self.mistake(declaration[0].offset, format_args!("an operator cannot declare {why}")));
        }
        const SHARED: [&str; 8] =
            ["workgroup", "subgroup", "quadSwap", "quadBroadcast", "storageBarrier", "textureBarrier", "dpd", "fwidth"];
        let is_impure = |pair: &&[Token<'_>]| match [pair[0].text, pair[1].text] {
            [name, "("] => SHARED.iter().any(|start| name.starts_with(start)) && self.declaration(name).is_none(),
            words => words == ["discard", ";"],
        };
        self.tokens.windows(2).find(is_impure).map_or(Ok(()), |pair| {
            let name = pair[0].text;
            Err(self
                .mistake(pair[0].offset, format_args!("an operator sees only its operands, and cannot use `{name}`")))
        })
    }

    /// The error for a place in the text, which it shows.
    fn mistake(&self, offset: usize, message: impl Display) -> Error {
        let (line, column) = place(self.source, offset);
        let shown = self.source.lines().nth(line - 1).unwrap_or_default();
        let indent =
            String::from_iter(shown.chars().take(column - 1).map(|each| if each == '\t' { each } else { ' ' }));
        Error::Wgsl(format!("line {line}, column {column}: {message}\n{shown}\n{indent}^"))
    }

    fn declaration(&self, name: &str) -> Option<&[Token<'a>]> {
        self.declared.iter().find(|declared| declared.0 == name).map(|declared| &declared.1[..])
    }

    /// What a kernel calls a name that the text declares, or a type that is made of such names.
    pub(crate) fn in_kernel(&self, name: &str) -> String {
        self.renamed(&tokens(name), 0)
    }

    /// The type to write in place of an alias, for the reason in `aliases.rs`. It has to stay if a local shadows
    /// it, or a name within that type.
    fn meaning(&self, name: &str) -> Option<&[Token<'a>]> {
        let [Token { text: "alias", .. }, _, _, meaning @ .., _] = self.declaration(name)? else { return None };
        let shadows = |words: &[Token<'_>]| {
            (matches!(words[0].text, "let" | "var" | "const") || (words[2].text == ":" && words[0].text != "case"))
                && (words[1].text == name || meaning.iter().any(|used| used.is_word() && used.text == words[1].text))
        };
        let functions = self.declared.iter().filter(|declared| declared.1[0].text == "fn");
        (!functions.flat_map(|declared| declared.1.windows(3)).any(shadows)).then_some(meaning)
    }

    /// One declaration. A local that shadows a declared name is renamed with it, and so still shadows it.
    fn renamed(&self, tokens: &[Token<'_>], depth: usize) -> String {
        let (mut text, is_struct) = (String::new(), matches!(tokens, [Token { text: "struct", .. }, ..]));
        for (at, token) in tokens.iter().enumerate() {
            let is_member_or_attribute = matches!(tokens[..at], [.., Token { text: "." | "@", .. }])
                || (is_struct && matches!(tokens[at + 1..], [Token { text: ":", .. }, ..]));
            let names_diagnostic = [2, 4].iter().any(|&back| at >= back && tokens[at - back].text == "diagnostic");
            text += if token.is_spaced { " " } else { "" };
            if is_member_or_attribute || names_diagnostic || self.declaration(token.text).is_none() {
                text += token.text;
            } else if let Some(meaning) = self.meaning(token.text).filter(|_| depth < MAX_ALIAS_DEPTH) {
                text += &self.renamed(meaning, depth + 1);
            } else {
                text += &format!("user{:x}_{}", self.id, token.text);
            }
        }
        text
    }

    /// The text for kernels, which call it through the functions of `glue`.
    pub(crate) fn code(&self, glue: String) -> UserCode {
        let is_needed = |declaration: &&[Token<'_>]| match declaration {
            [Token { text: "alias", .. }, name, ..] => self.meaning(name.text).is_none(),
            _ => true,
        };
        let needed = declarations(&self.tokens).filter(is_needed);
        let text = String::from_iter(needed.map(|declaration| self.renamed(declaration, 0) + "\n"));
        UserCode {
            id: self.id ^ checksum(glue.as_bytes()),
            has_loop: self.tokens.iter().any(Token::starts_loop),
            pieces: [text, glue],
        }
    }
}

/// The line and the column of an offset, both from 1. Columns count characters.
fn place(source: &str, offset: usize) -> (usize, usize) {
    let before = source.get(..offset).unwrap_or(source);
    (1 + before.matches('\n').count(), 1 + before.chars().rev().take_while(|&character| character != '\n').count())
}

/// In WGSL, the scalar that a word holds.
pub(crate) fn from_word(dtype: DType, word: impl Display) -> String {
    match dtype {
        DType::Bool => format!("({word} != 0u)"),
        _ => format!("bitcast<{}>({word})", signature::scalar_name(dtype)),
    }
}

/// In WGSL, the word that holds a scalar.
pub(crate) fn to_word(dtype: DType, scalar: impl Display) -> String {
    format!("{}({scalar})", if dtype == DType::Bool { "u32" } else { "bitcast<u32>" })
}

#[cfg(test)]
mod tests {
    use super::UserText;
    use crate::Wait;

    #[test]
    fn an_alias_stays_only_where_a_local_hides_a_name_in_it() {
        let keeps_alias = |function: &str| {
            let source = format!("const N = 2u; alias Row = array<u32, N>; {function}");
            UserText::read(&source, None).wait().unwrap().code(String::new()).pieces[0].contains("alias")
        };
        assert!(keeps_alias("fn f(N: u32) { var row: Row; }"));
        assert!(!keeps_alias("fn f(x: u32) { var row: Row; switch x { case N: {} default: {} } }"));
    }
}
