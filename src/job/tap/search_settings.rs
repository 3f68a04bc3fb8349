//! `--onsager`, and where the search for a solution starts under a term that follows m.

use crate::error::{Result, require};
use crate::input::{Hints, Labels, read_vector};
use crate::runner::IdleSetting;
use crate::setting::{Input, NameOrFile, choices, settings};
use crate::store::Remarks;
use toml::Table;

/// What `--tolerance` and `--iterations` default to, and the most steps that may be asked for.
const TOLERANCE: f64 = 1e-10;
const STEPS: i64 = 5000;
pub const MOST_STEPS: usize = 1_000_000;
const MOST_ANNEALING_STEPS: usize = 10_000;

choices! {
    pub enum OnsagerName {
        /// βR(β(1 − q*)), which is right for a semi-random J alone
        Theory = "theory",
        /// βR(β(1 − q)) at the solution's own q, from products with J
        SelfConsistent = "self-consistent",
        /// One term for each site, from a few dense inversions; the most accurate
        Adaptive = "adaptive",
    }
}

choices! {
    pub enum StartName {
        /// tanh(θh), as if the spins were free
        Field = "field",
        /// The signs of one pattern of hopfield; the overlaps with all patterns are stored
        Pattern = "pattern",
    }
}

settings! {
    pub struct SearchSettings under "One given model" {
        /// The Onsager term. The last two have a solver of their own, with --tolerance 1e-10 and --iterations 5000 by default
        pub onsager: OnsagerName = OnsagerName::Theory,
        /// The first magnetisation for those two, by name or as a file of N numbers between −1 and 1
        pub start: NameOrFile<StartName> = NameOrFile::Name(StartName::Field),
        /// Which labels the text file of --start has [default: told from the file]
        pub start_labels: Option<Labels>,
        /// The number of the pattern for --start pattern, counted from 0
        pub pattern: usize as "K",
        /// Solve at this smaller β first, and follow the solution up to --beta
        pub anneal_from: Option<f64> as "BETA",
        /// The equal steps in β from there
        pub anneal_steps: usize = 10,
    }
}

pub enum Start {
    Field,
    Pattern(usize),
    Given(Vec<f64>),
}

impl SearchSettings {
    pub fn with_implied(mut given: Table) -> Table {
        if given.get("onsager").is_some_and(|name| name.as_str() != Some("theory")) {
            given.entry("tolerance").or_insert(TOLERANCE.into());
            given.entry("iterations").or_insert(STEPS.into());
        }
        given
    }

    /// Whether the term follows m.
    pub fn has_own_term(&self) -> bool {
        self.onsager != OnsagerName::Theory
    }

    /// Whether the user has chosen a state to start from.
    pub fn has_start(&self) -> bool {
        self.start != NameOrFile::Name(StartName::Field)
    }

    pub fn starts_at_pattern(&self) -> bool {
        self.has_own_term() && self.start == NameOrFile::Name(StartName::Pattern)
    }

    pub fn input(&self) -> Option<Input> {
        self.start.file().filter(|_| self.has_own_term()).map(|file| Input::new("start", file))
    }

    pub fn idle_settings(&self, beta: Option<f64>) -> Vec<IdleSetting> {
        if !self.has_own_term() {
            let keys = ["start", "start-labels", "pattern", "anneal-from", "anneal-steps"];
            return IdleSetting::unless(false, &keys, "--onsager self-consistent or adaptive");
        }
        let is_below = self.anneal_from.zip(beta).is_none_or(|(first, last)| first < last);
        let groups = [
            IdleSetting::unless(self.start.file().is_some(), &["start-labels"], "--start FILE"),
            IdleSetting::unless(self.starts_at_pattern(), &["pattern"], "--start pattern"),
            IdleSetting::unless(is_below, &["anneal-from"], "a larger --beta"),
            IdleSetting::unless(self.anneal_from.is_some(), &["anneal-steps"], "--anneal-from"),
        ];
        groups.into_iter().flatten().collect()
    }

    pub fn check(&self) -> Result<()> {
        let first = self.anneal_from.unwrap_or(1.0);
        require!(first > 0.0 && first.is_finite(), "--anneal-from must be positive and finite, not {first}");
        require!(
            (1..=MOST_ANNEALING_STEPS).contains(&self.anneal_steps),
            "--anneal-steps must be between 1 and {MOST_ANNEALING_STEPS}"
        );
        Ok(())
    }

    /// Those at which to solve before `beta`.
    pub fn earlier_betas(&self, beta: f64) -> Vec<f64> {
        let Some(first) = self.anneal_from.filter(|&first| first < beta) else { return Vec::new() };
        (0..self.anneal_steps).map(|step| first + (beta - first) * step as f64 / self.anneal_steps as f64).collect()
    }

    /// The number of βs to solve at, for a cost. The AT line may stand in for `beta` later.
    pub fn stages(&self, beta: Option<f64>) -> usize {
        1 + self.earlier_betas(beta.unwrap_or(f64::MAX)).len()
    }

    /// For N sites, and a matrix that is made of so many `patterns`.
    pub fn read_start(&self, n: usize, patterns: Option<usize>) -> Result<(Start, Remarks)> {
        match &self.start {
            NameOrFile::File(file) if self.has_own_term() => {
                let hints = Hints { size: Some(n), is_ordered: true, ..Hints::new("start", self.start_labels) };
                let place = "--start is not field or pattern, so it is read as a file";
                let (m, account) = read_vector(&file.0, hints).map_err(|error| error.at(place))?;
                require!(m.len() == n, "the --start {} has {} numbers, but N is {n}", file.0, m.len());
                for (place, value) in (1..).zip(&m) {
                    require!(
                        value.abs() <= 1.0,
                        "number {place} of the --start {} is {value}, but a magnetisation lies between −1 and 1",
                        file.0
                    );
                }
                Ok((Start::Given(m), account.into()))
            }
            _ if self.starts_at_pattern() => {
                let (pattern, count) = (self.pattern, patterns.unwrap_or(0));
                require!(
                    count > 0,
                    "--start pattern needs --ensemble hopfield; for another matrix, give the pattern as a file"
                );
                require!(
                    pattern < count,
                    "--pattern {pattern} does not exist: the {count} patterns are counted from 0"
                );
                Ok((Start::Pattern(pattern), Remarks::default()))
            }
            _ => Ok((Start::Field, Remarks::default())),
        }
    }
}
