//! From text to a stack machine's program, by recursive descent:
//!
//! ```text
//! sum     = product {("+" | "-") product}
//! product = signed {("*" | "/") signed}
//! signed  = ("+" | "-") signed | atom [("^" | "**") signed]
//! atom    = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
//! ```

use super::functions::{ADD, DIVIDE, FUNCTIONS, Kernel, MULTIPLY, NEGATE, POWER, SUBTRACT};
use crate::error::{Error, Result, require};
use std::f64::consts::{E, PI};

pub const MAX_LENGTH: usize = 4096;
/// Brackets, calls, signs and exponents each add a level.
pub const MAX_NESTING: usize = 64;
/// Characters that an error shows on either side of its place.
const EXCERPT: usize = 40;

/// One step of a stack machine.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Number(f64),
    X,
    T,
    Apply(Kernel),
}

pub fn parse(text: &str) -> Result<Vec<Instruction>> {
    let length = text.chars().count();
    require!(length <= MAX_LENGTH, "the formula has {length} characters, and the limit is {MAX_LENGTH}");
    require!(!text.trim().is_empty(), "the formula is empty");
    let mut parser = Parser { text, rest: text.trim_start(), nesting: 0, program: Vec::new() };
    parser.sum()?;
    if parser.rest.is_empty() { Ok(parser.program) } else { Err(parser.missing_after_value("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    /// What is still to read, from its first token on.
    rest: &'a str,
    nesting: usize,
    program: Vec<Instruction>,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<()> {
        self.chain(Self::product, &[("+", ADD), ("-", SUBTRACT), ("−", SUBTRACT)])
    }

    fn product(&mut self) -> Result<()> {
        self.chain(Self::signed, &[("*", MULTIPLY), ("/", DIVIDE)])
    }

    /// Operands joined from left to right.
    fn chain(&mut self, operand: fn(&mut Self) -> Result<()>, operators: &[(&str, Kernel)]) -> Result<()> {
        operand(self)?;
        while let Some(&(_, kernel)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            operand(self)?;
            self.program.push(Instruction::Apply(kernel));
        }
        Ok(())
    }

    /// Every cycle of the grammar passes through here, so this bounds the recursion.
    fn signed(&mut self) -> Result<()> {
        if self.nesting > MAX_NESTING {
            return Err(self.error(self.rest, format!("the nesting is deeper than the limit of {MAX_NESTING}")));
        }
        self.nesting += 1;
        if self.eat("-") || self.eat("−") {
            self.signed()?;
            self.program.push(Instruction::Apply(NEGATE));
        } else if self.eat("+") {
            self.signed()?;
        } else {
            self.atom()?;
            if self.eat("^") || self.eat("**") {
                self.signed()?;
                self.program.push(Instruction::Apply(POWER));
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Result<()> {
        if self.eat("(") {
            self.sum()?;
            return self.close();
        }
        let instruction = match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number()?,
            Some(letter) if letter.is_alphabetic() => self.name()?,
            _ => return Err(self.error(self.rest, "expected a number, a name or `(`")),
        };
        self.program.push(instruction);
        Ok(())
    }

    fn number(&mut self) -> Result<Instruction> {
        let place = self.rest;
        let mut after = place.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let exponent = after.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
        if let Some(digits) = exponent.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        }
        let token = self.take_until(after);
        match token.parse() {
            Ok(value) if f64::is_finite(value) => Ok(Instruction::Number(value)),
            _ => Err(self.error(place, format!("`{token}` is not a finite number"))),
        }
    }

    fn name(&mut self) -> Result<Instruction> {
        let place = self.rest;
        let name = self.take_until(place.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'));
        match name {
            "x" => return Ok(Instruction::X),
            "t" => return Ok(Instruction::T),
            "pi" => return Ok(Instruction::Number(PI)),
            "e" => return Ok(Instruction::Number(E)),
            _ => {}
        }
        let Some(&(_, kernel)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let functions: Vec<_> = FUNCTIONS.iter().map(|(name, _)| *name).collect();
            let known = "The variables are x and t, the constants pi and e, and the functions";
            let unknown = self.error(place, format!("unknown name `{name}`"));
            return Err(Error::input(format!("{unknown}\n{known} {}.", functions.join(", "))));
        };
        let (wanted, given) = (kernel.arity(), self.arguments(name)?);
        if given != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(self.error(place, format!("`{name}` takes {wanted} argument{plural}, not {given}")));
        }
        Ok(Instruction::Apply(kernel))
    }

    /// Returns their number.
    fn arguments(&mut self, function: &str) -> Result<usize> {
        if !self.eat("(") {
            return Err(self.error(self.rest, format!("expected `(` after `{function}`")));
        }
        let mut count = 0;
        while count == 0 || self.eat(",") {
            self.sum()?;
            count += 1;
        }
        self.close().map(|()| count)
    }

    fn close(&mut self) -> Result<()> {
        if self.eat(")") { Ok(()) } else { Err(self.missing_after_value("`)`")) }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|after| self.take_until(after)).is_some()
    }

    /// Consumes the token that `after` follows.
    fn take_until(&mut self, after: &'a str) -> &'a str {
        let token = &self.rest[..self.rest.len() - after.len()];
        self.rest = after.trim_start();
        token
    }

    fn missing_after_value(&self, expected: &str) -> Error {
        let message = match self.rest.chars().next() {
            Some(')') => "this `)` closes nothing".into(),
            Some(c) if c.is_alphanumeric() || c == '(' => "expected an operator (a product needs its `*`)".into(),
            _ => format!("expected {expected}"),
        };
        self.error(self.rest, message)
    }

    /// Shows the formula with a caret under the start of its suffix `place`.
    fn error(&self, place: &str, message: impl std::fmt::Display) -> Error {
        let column = self.text[..self.text.len() - place.len()].chars().count();
        let skipped = column.saturating_sub(EXCERPT);
        let shown = self.text.chars().skip(skipped).take(2 * EXCERPT);
        let excerpt: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
        let indent = " ".repeat(column - skipped);
        Error::input(format!("{message}, at character {} of the formula\n    {excerpt}\n    {indent}^", column + 1))
    }
}
