//! The signatures of a user's functions, and the scalars that their types are made of.

use super::UserText;
use super::tokens::{Token, list, without_attributes};
use crate::{DType, Error, Result};

const SCALARS: [(&str, DType); 4] =
    [("f32", DType::F32), ("i32", DType::I32), ("u32", DType::U32), ("bool", DType::Bool)];
/// No operator takes a type that is larger, or more deeply nested.
const MAX_SCALARS: usize = 16;
/// What the cost of a function with a loop is multiplied by. Nobody knows better.
const LOOP_TURNS: u64 = 32;

pub(super) fn scalar_name(dtype: DType) -> &'static str {
    SCALARS.iter().find(|scalar| scalar.1 == dtype).map_or("", |scalar| scalar.0)
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Type {
    /// With aliases written out.
    pub(crate) name: String,
    /// Each with what follows a value to reach it, such as `.sums[1]`. None if it holds anything else, or too many.
    pub(crate) scalars: Vec<(String, DType)>,
}

impl Type {
    pub(crate) fn as_scalar(&self) -> Option<DType> {
        if let [(path, dtype)] = &self.scalars[..] { path.is_empty().then_some(*dtype) } else { None }
    }

    fn of_parts(name: String, parts: &[(String, Type)]) -> Type {
        let mut scalars = Vec::new();
        for (step, part) in parts {
            scalars.extend(part.scalars.iter().map(|(path, dtype)| (format!("{step}{path}"), *dtype)));
        }
        if scalars.len() > MAX_SCALARS || parts.iter().any(|(_, part)| part.scalars.is_empty()) {
            scalars.clear();
        }
        Type { name, scalars }
    }

    fn repeated(&self, name: String, count: usize) -> Type {
        let parts = (0..count.min(MAX_SCALARS + 1)).map(|index| (format!("[{index}]"), self.clone()));
        Type::of_parts(name, &Vec::from_iter(parts))
    }
}

pub(crate) struct Signature<'a> {
    text: &'a UserText<'a>,
    name: Token<'a>,
    pub(crate) parameters: Vec<Type>,
    /// Without a name, if it returns nothing.
    pub(crate) result: Type,
}

impl Signature<'_> {
    /// The error of a function that does not do what it `must`, at its name.
    pub(crate) fn refusal(&self, must: std::fmt::Arguments<'_>) -> Error {
        let parameters = Vec::from_iter(self.parameters.iter().map(|parameter| &parameter.name[..])).join(", ");
        let (name, result) = (self.name.text, &self.result.name);
        let arrow = if result.is_empty() { "" } else { " -> " };
        let message = format_args!("`{name}` must {must}, but it is `fn({parameters}){arrow}{result}`");
        self.text.mistake(self.name.offset, message)
    }

    /// Roughly its instructions and those of what it calls, as [`UnaryOp::cost`](crate::UnaryOp::cost) counts them.
    pub(crate) fn cost(&self) -> u64 {
        let (mut reached, mut cost, mut next) = (vec![(self.name.text, false)], 0, 0);
        while let Some(&(name, is_called_in_loop)) = reached.get(next) {
            let tokens = self.text.declaration(name).unwrap_or_default();
            let body = &tokens[tokens.iter().position(|token| token.text == "{").unwrap_or(0)..];
            let (mut own, repeats) = (0, is_called_in_loop || body.iter().any(Token::starts_loop));
            for pair in body.windows(2) {
                match [pair[0].text, pair[1].text] {
                    _ if pair[0].starts_loop() => {}
                    ["+" | "-" | "*" | "&" | "|" | "^" | "<" | ">", _] => own += 1,
                    ["/" | "%", _] => own += 4,
                    [name, "("] if self.text.declaration(name).is_some() => {
                        reached.extend((!reached.contains(&(name, repeats))).then_some((name, repeats)));
                    }
                    [_, "("] if pair[0].is_word() => own += 4,
                    _ => {}
                }
            }
            (cost, next) = (cost + own * if repeats { LOOP_TURNS } else { 1 }, next + 1);
        }
        cost.max(1)
    }
}

impl UserText<'_> {
    pub(crate) fn signature(&self, name: &str) -> Result<Signature<'_>> {
        let Some([Token { text: "fn", .. }, name, rest @ ..]) = self.declaration(name) else {
            return Err(Error::Wgsl(format!("the text declares no function `{name}`")));
        };
        let (parameters, rest) = list(rest);
        let parameters = parameters.into_iter().map(|parameter| self.member(parameter, 0).1).collect();
        let result = match rest {
            [Token { text: "-", .. }, _, rest @ ..] => without_attributes(rest),
            _ => &[],
        };
        let result = result.split(|token| matches!(token.text, "{" | "@")).next().unwrap_or_default();
        Ok(Signature { text: self, name: *name, parameters, result: self.resolve(result, 0) })
    }

    /// The step to a member of a struct, and its type. A parameter is written alike.
    fn member(&self, tokens: &[Token<'_>], depth: usize) -> (String, Type) {
        match without_attributes(tokens) {
            [name, _, rest @ ..] => (format!(".{}", name.text), self.resolve(rest, depth)),
            _ => (String::new(), self.resolve(&[], depth)),
        }
    }

    fn resolve(&self, tokens: &[Token<'_>], depth: usize) -> Type {
        let name = String::from_iter(tokens.iter().map(|token| token.text));
        let ([head, rest @ ..], ..MAX_SCALARS) = (tokens, depth) else { return Type::of_parts(name, &[]) };
        let scalar = |(name, dtype): (&str, DType)| Type { name: name.into(), scalars: vec![(String::new(), dtype)] };
        let vector = |size: u8, of: Type| of.repeated(format!("vec{}<{}>", size - b'0', of.name), (size - b'0').into());
        match (self.declaration(head.text), head.text.as_bytes(), &list(rest).0[..]) {
            (Some([Token { text: "alias", .. }, _, _, meaning @ .., _]), ..) => self.resolve(meaning, depth + 1),
            (Some([Token { text: "struct", .. }, _, body @ ..]), ..) => {
                Type::of_parts(name, &Vec::from_iter(list(body).0.iter().map(|it| self.member(it, depth + 1))))
            }
            (None, &[b'v', b'e', b'c', size @ b'2'..=b'4'], [of]) => vector(size, self.resolve(of, depth + 1)),
            (None, &[b'v', b'e', b'c', size @ b'2'..=b'4', letter], [])
                if let Some(&of) = SCALARS.iter().find(|scalar| scalar.0.as_bytes()[0] == letter) =>
            {
                vector(size, scalar(of))
            }
            (None, b"array", [of, [count]]) if let Ok(count) = count.text.trim_end_matches(['u', 'i']).parse() => {
                let of = self.resolve(of, depth + 1);
                of.repeated(format!("array<{}, {count}>", of.name), count)
            }
            _ if let Some(&known) = SCALARS.iter().find(|scalar| scalar.0 == name) => scalar(known),
            _ => Type::of_parts(name, &[]),
        }
    }
}
