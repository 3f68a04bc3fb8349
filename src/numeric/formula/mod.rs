//! A typed formula in x and t, evaluated a block at a time.

mod functions;
mod parser;
#[cfg(test)]
mod tests;

use crate::error::{Error, Result};
use functions::BLOCK;
use parser::Instruction;
use std::str::FromStr;

/// A function of `x` and of the step `t`, parsed from text such as `3*tanh(x + 0.5)`.
#[derive(Clone, Debug)]
pub struct Formula {
    program: Vec<Instruction>,
}

impl Formula {
    /// Sets `out[i]` to the value at `x[i]`.
    pub fn evaluate(&self, t: f64, x: &[f64], out: &mut [f64]) {
        assert_eq!(x.len(), out.len());
        let mut stack = Vec::new();
        for (x, out) in x.chunks(BLOCK).zip(out.chunks_mut(BLOCK)) {
            self.run(t, x, &mut stack);
            match stack[0][..] {
                [uniform] => out.fill(uniform),
                ref values => out.copy_from_slice(values),
            }
        }
    }

    pub fn depends_on_the_step(&self) -> bool {
        self.program.iter().any(|instruction| matches!(instruction, Instruction::T))
    }

    /// Leaves the result in `stack[0]`. What does not depend on x is held, and computed, once.
    fn run(&self, t: f64, x: &[f64], stack: &mut Vec<Vec<f64>>) {
        let mut height = 0;
        for instruction in &self.program {
            let pushed = match instruction {
                Instruction::Number(value) => std::slice::from_ref(value),
                Instruction::T => std::slice::from_ref(&t),
                Instruction::X => x,
                Instruction::Apply(kernel) => {
                    let first = height - kernel.arity();
                    kernel.apply(&mut stack[first..height]);
                    height = first + 1;
                    continue;
                }
            };
            stack.resize_with(stack.len().max(height + 1), || Vec::with_capacity(x.len()));
            pushed.clone_into(&mut stack[height]);
            height += 1;
        }
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { program: parser::parse(text)? })
    }
}
