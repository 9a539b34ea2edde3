//! From tokens to steps, with Python's grammar and precedence.

use std::ops::Range;

use treefold::{BinaryOp, UnaryOp};

use super::error::{Fault, Parsed};
use super::functions::{self, Function, MOST_ARGUMENTS};
use super::graph::{Graph, Value};
use super::operators::Typed;
use super::token::{Token, TokenKind, tokenize};

const LONGEST_TEXT: usize = 64 << 10;
/// The parser recurses, so nesting is bounded.
const DEEPEST: usize = 100;
const MOST_STEPS: usize = 200_000;

const PARENTHESES_HINT: &str = "& and | bind tighter than comparisons; write (a > 1) & (b < 2)";

/// How tightly operators bind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Loosest,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
    Power,
}

fn infix(kind: TokenKind) -> Option<(Level, BinaryOp)> {
    let TokenKind::Symbol(symbol) = kind else { return None };
    Some(match symbol {
        "or" => (Level::Or, BinaryOp::BitOr),
        "and" => (Level::And, BinaryOp::BitAnd),
        "==" | "in" => (Level::Comparison, BinaryOp::Equal),
        "!=" | "not" => (Level::Comparison, BinaryOp::NotEqual),
        "<" => (Level::Comparison, BinaryOp::Less),
        "<=" => (Level::Comparison, BinaryOp::LessEqual),
        ">" => (Level::Comparison, BinaryOp::Greater),
        ">=" => (Level::Comparison, BinaryOp::GreaterEqual),
        "|" => (Level::BitOr, BinaryOp::BitOr),
        "^" => (Level::BitXor, BinaryOp::BitXor),
        "&" => (Level::BitAnd, BinaryOp::BitAnd),
        "<<" => (Level::Shift, BinaryOp::ShiftLeft),
        ">>" => (Level::Shift, BinaryOp::ShiftRight),
        "+" => (Level::Sum, BinaryOp::Add),
        "-" => (Level::Sum, BinaryOp::Subtract),
        "*" => (Level::Product, BinaryOp::Multiply),
        "/" => (Level::Product, BinaryOp::Divide),
        "//" => (Level::Product, BinaryOp::FloorDivide),
        "%" => (Level::Product, BinaryOp::Remainder),
        "**" => (Level::Power, BinaryOp::Power),
        _ => return None,
    })
}

/// The value of `text`, in which `scope` names values, and the positions in `scope` of those that it names.
pub(super) fn parse(graph: &mut Graph, scope: &[(&str, Value)], text: &str) -> Parsed<(Value, Vec<usize>)> {
    if text.len() > LONGEST_TEXT {
        return Fault::at(&(0..0), format!("the expression has {} bytes; the limit is {LONGEST_TEXT}", text.len()));
    }
    let mut parser =
        Parser { graph, scope, tokens: tokenize(text)?, next: 0, depth: 0, named: Vec::new(), last_operator: None };
    let value = parser.expression(Level::Loosest)?;
    match parser.peek() {
        TokenKind::End => Ok((value, parser.named)),
        _ => parser.expected("an operator"),
    }
}

struct Parser<'a> {
    graph: &'a mut Graph,
    scope: &'a [(&'a str, Value)],
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    /// The positions in the scope of the names so far, in the order of the text.
    named: Vec<usize>,
    /// The outermost operator of the expression that ended last, unless it was in brackets.
    last_operator: Option<(Level, Range<usize>)>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> TokenKind<'a> {
        self.tokens[self.next].kind
    }

    fn span(&self) -> Range<usize> {
        self.tokens[self.next].span.clone()
    }

    /// Steps over a token other than the end.
    fn advance(&mut self) -> Range<usize> {
        self.next += 1;
        self.tokens[self.next - 1].span.clone()
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek() == TokenKind::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let ending = if self.peek() == TokenKind::End { ", but the expression ends" } else { "" };
        Fault::at(&self.span(), format!("expected {what}{ending}"))
    }

    /// An expression whose operators bind tighter than `floor`.
    fn expression(&mut self, floor: Level) -> Parsed<Value> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Fault::at(&self.span(), format!("the expression is nested more than {DEEPEST} deep"));
        }
        let (mut left, mut outermost) = (self.operand()?, None);
        while let Some((level, op)) = infix(self.peek()).filter(|(level, _)| *level > floor) {
            let span = self.span();
            left = match level {
                Level::Comparison => self.comparisons(left)?,
                _ => self.operation(left, level, op)?,
            };
            outermost = Some((level, span));
        }
        if self.graph.steps.len() > MOST_STEPS {
            return Fault::at(&self.span(), format!("the expression takes more than {MOST_STEPS} operations"));
        }
        self.last_operator = outermost;
        self.depth -= 1;
        Ok(left)
    }

    fn operation(&mut self, left: Value, level: Level, op: BinaryOp) -> Parsed<Value> {
        let span = self.advance();
        // Powers group from the right.
        let right = self.expression(if level == Level::Power { Level::Sign } else { level })?;
        if level > Level::And {
            return blame(self.graph.binary_in_units(op, left, right), &span);
        }
        let result = self.graph.logic(op, left, right);
        Ok(self.graph.computed_from(result, &[left, right]))
    }

    /// `a < b`, `a < b <= c` and so on, or `a in (b, c)`.
    fn comparisons(&mut self, mut left: Value) -> Parsed<Value> {
        let (mut all, mut operands) = (None::<Value>, vec![left]);
        while let Some((Level::Comparison, op)) = infix(self.peek()) {
            if let (Some(_), Some((Level::BitOr | Level::BitXor | Level::BitAnd, span))) = (all, &self.last_operator) {
                return Fault::at(span, PARENTHESES_HINT);
            }
            let test = if matches!(self.peek(), TokenKind::Symbol("in" | "not")) {
                self.membership(left)?
            } else {
                self.advance();
                let right = self.expression(Level::Comparison)?;
                operands.push(right);
                self.graph.compare(op, std::mem::replace(&mut left, right), right)
            };
            all = Some(all.map_or(test, |all| self.graph.logic(BinaryOp::BitAnd, all, test)));
        }
        Ok(self.graph.computed_from(all.unwrap_or(left), &operands))
    }

    fn membership(&mut self, value: Value) -> Parsed<Value> {
        let negated = self.take("not");
        if !self.take("in") {
            return self.expected("in");
        }
        let members = self.list()?;
        if infix(self.peek()).is_some_and(|(level, _)| level >= Level::Comparison) {
            return Fault::at(&self.span(), "put the test before this in parentheses, as in (a in (4, 5)) & (b < 2)");
        }
        let found = self.graph.is_among(value, &members);
        Ok(if negated { self.graph.not(found) } else { found })
    }

    fn list(&mut self) -> Parsed<Vec<Value>> {
        self.bracketed(|parser| Ok(vec![parser.expression(Level::Loosest)?]))
    }

    /// The values of all members between round or square brackets.
    fn bracketed(&mut self, mut member: impl FnMut(&mut Self) -> Parsed<Vec<Value>>) -> Parsed<Vec<Value>> {
        let close = match self.peek() {
            TokenKind::Symbol("(") => ")",
            TokenKind::Symbol("[") => "]",
            _ => return self.expected("a list, such as (4, 5)"),
        };
        let (open, mut values) = (self.advance(), Vec::new());
        while !self.take(close) {
            values.extend(member(self)?);
            if values.len() > MOST_ARGUMENTS {
                return Fault::at(&open, format!("a list may have at most {MOST_ARGUMENTS} members"));
            }
            if !self.take(",") && self.peek() != TokenKind::Symbol(close) {
                return self.expected(&format!("a comma or {close}"));
            }
        }
        Ok(values)
    }

    /// Whether a square bracket comes next, or a round one with a comma directly inside.
    fn list_follows(&self) -> bool {
        let mut depth = 0;
        for token in &self.tokens[self.next..] {
            match (token.kind, depth) {
                (TokenKind::Symbol("["), 0) | (TokenKind::Symbol(","), 1) => return true,
                (TokenKind::Symbol("(" | "["), _) => depth += 1,
                (TokenKind::Symbol(")" | "]"), 1) | (_, 0) => break,
                (TokenKind::Symbol(")" | "]"), _) => depth -= 1,
                _ => {}
            }
        }
        false
    }

    fn operand(&mut self) -> Parsed<Value> {
        let kind = self.peek();
        if matches!(kind, TokenKind::End)
            || matches!(kind, TokenKind::Symbol(symbol) if !["(", "+", "-", "~", "not"].contains(&symbol))
        {
            return self.expected("a number, a name or (");
        }
        let span = self.advance();
        match kind {
            TokenKind::Integer(value) => Ok(self.graph.integer(value)),
            TokenKind::Real(value) => Ok(self.graph.literal(value)),
            TokenKind::Name(name) if self.peek() == TokenKind::Symbol("(") => self.call(name, &span),
            TokenKind::Name(name) => self.variable(name, &span),
            TokenKind::Symbol("(") => {
                let value = self.expression(Level::Loosest)?;
                if self.take(")") { Ok(value) } else { self.expected("an operator or )") }
            }
            TokenKind::Symbol(symbol @ ("not" | "-" | "~")) => {
                let value = self.expression(if symbol == "not" { Level::Not } else { Level::Sign })?;
                let result = match symbol {
                    "not" => self.graph.not(value),
                    "-" => self.graph.unary(UnaryOp::Negate, value),
                    _ => blame(self.graph.invert(value), &span)?,
                };
                Ok(self.graph.computed_from(result, &[value]))
            }
            _ => self.expression(Level::Sign),
        }
    }

    fn variable(&mut self, name: &str, span: &Range<usize>) -> Parsed<Value> {
        let scope = self.scope;
        let find = |name: &str| scope.iter().position(|entry| entry.0 == name);
        if let Some(position) = find(name) {
            self.named.push(position);
            return Ok(scope[position].1);
        }
        if let Some(value) = functions::constant(self.graph, name) {
            return Ok(value);
        }
        let known = scope.iter().map(|entry| entry.0).collect::<Vec<_>>().join(", ");
        let Some((parameters, formula)) = functions::index(name) else {
            return Fault::at(span, format!("there is no input named {name}; the inputs are {known}"));
        };
        match parameters.iter().map(|parameter| find(parameter)).collect::<Option<Vec<_>>>() {
            Some(positions) => {
                self.named.extend(&positions);
                let arguments: Vec<_> = positions.iter().map(|&position| scope[position].1).collect();
                self.graph.call(Function::Index(parameters, formula), &arguments, &positions[..1], span)
            }
            None => {
                let wanted = parameters.join(", ");
                Fault::at(span, format!("{name} needs inputs named {wanted}, or arguments: {name}({wanted})"))
            }
        }
    }

    fn call(&mut self, name: &str, span: &Range<usize>) -> Parsed<Value> {
        let Some(function) = Function::named(name) else {
            return Fault::at(span, format!("there is no function named {name}"));
        };
        let (start, mut end_of_first, mut are_lists) = (self.named.len(), None, Vec::new());
        let arguments = self.bracketed(|parser| {
            let is_list = function.takes_lists() && parser.list_follows();
            let values = if is_list { parser.list()? } else { vec![parser.expression(Level::Loosest)?] };
            are_lists.push(is_list);
            end_of_first.get_or_insert(parser.named.len());
            Ok(values)
        })?;
        function.check_lists(&are_lists).or_else(|message| Fault::at(span, message))?;
        let arity = function.arity();
        if !arity.contains(&arguments.len()) {
            let (least, more) = match (arity.start(), *arity.end()) {
                (least, MOST_ARGUMENTS) => (least, " or more".to_owned()),
                (least, most) => (least, if most > *least { format!(" to {most}") } else { String::new() }),
            };
            let noun = if *arity.end() == 1 { "argument" } else { "arguments" };
            return Fault::at(span, format!("{name} takes {least}{more} {noun}, not {}", arguments.len()));
        }
        self.graph.call(function, &arguments, &self.named[start..end_of_first.unwrap_or(start)], span)
    }
}

pub(super) fn blame(value: Typed, span: &Range<usize>) -> Parsed<Value> {
    value.or_else(|message| Fault::at(span, message))
}
