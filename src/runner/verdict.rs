//! Whether a run bears out its prediction, from z-scores.
//!
//! A prediction is a limit N → ∞, and a run may have a single sample. So a difference is not measured in
//! standard errors alone, but in σ² = stderr² + fluctuation²/samples + bias², with an [`Allowance`] for the last two.

use super::report::{Comparison, significant};
use crate::numeric::statistics::score_limit;
use crate::quantity::{Record, quantities};
use crate::setting::choices;

quantities! {
    pub static VERDICT {
        /// the largest difference between an average and its prediction, in σ
        PREDICTION_SCORE: "checks/prediction_score" [], "score", NotAveraged;
        /// 1 if the prediction holds, 0 if it fails, and NaN if the run leaves that open
        PREDICTION_PASSED: "checks/prediction_passed" [], "prediction holds", NotAveraged;
    }
}

/// A mean of N terms of size 1 is allowed to fluctuate by this over √N. Independent Gaussian squares have √2.
const FLUCTUATION: f64 = 2.0;
/// The prediction is for each sample. So a standard error excuses no more than this share of a quantity's
/// size, or else one sample that blows up would hide behind the scatter that it makes.
const MOST_SCATTER: f64 = 0.1;
/// A test that would miss an error of this share of a quantity's size cannot confirm anything.
const COARSEST: f64 = 0.5;
/// It takes so many samples to measure their scatter.
const ENOUGH_SAMPLES: f64 = 8.0;
/// Near a phase transition the scatter is larger than its allowance. While the samples are too few to measure it, a
/// difference proves a failure only if it would even with so many times the allowance.
const UNSEEN_SCATTER: f64 = 3.0;
/// A verdict that holds names a difference of this share of a quantity's size.
const NOTICEABLE: f64 = 0.05;

/// How far a quantity may be from its limit only because N is finite.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// The quantity's natural size.
    pub size: f64,
    /// The standard deviation of one sample.
    pub fluctuation: f64,
    /// The shift of the mean, which more samples do not reduce.
    pub bias: f64,
}

impl Allowance {
    /// For a mean over `sites` terms of about this `size`, whose bias is about `bias_factor`·size/N.
    pub fn of_mean(size: f64, sites: f64, bias_factor: f64) -> Self {
        Self { size, fluctuation: FLUCTUATION * size / sites.sqrt(), bias: bias_factor * size / sites }
    }
}

/// One average against its prediction.
#[derive(Clone, Debug)]
pub struct ZTest {
    pub label: String,
    pub comparison: Comparison,
    pub allowance: Allowance,
    /// Whether the prediction only bounds the average from above.
    pub is_upper_bound: bool,
}

impl ZTest {
    fn sigma(&self) -> f64 {
        let (Comparison { stderr, count, .. }, Allowance { size, fluctuation, bias }) =
            (self.comparison, self.allowance);
        // A single sample has no standard error.
        let scatter = if stderr.is_nan() { 0.0 } else { stderr.min(MOST_SCATTER * size) };
        scatter.hypot(fluctuation / count.max(1.0).sqrt()).hypot(bias)
    }

    fn score(&self) -> f64 {
        let excess = self.comparison.measured - self.comparison.predicted;
        let score = if self.is_upper_bound && excess < 0.0 { 0.0 } else { excess.abs() / self.sigma() };
        if score.is_nan() { f64::INFINITY } else { score }
    }

    /// The score that is left if the samples scatter as much as they may without showing it.
    fn certain_score(&self) -> f64 {
        let factor = if self.comparison.count < ENOUGH_SAMPLES { UNSEEN_SCATTER } else { 1.0 };
        let allowance = Allowance { fluctuation: factor * self.allowance.fluctuation, ..self.allowance };
        Self { allowance, ..self.clone() }.score()
    }

    /// As a share of the quantity's size.
    fn difference(&self) -> f64 {
        (self.comparison.measured - self.comparison.predicted).abs() / self.allowance.size
    }

    fn outcome(&self) -> String {
        let Comparison { measured, predicted, .. } = self.comparison;
        let [measured, predicted] = [measured, predicted].map(|value| significant(value, 4));
        format!("{} is {measured}, against a predicted {predicted} (off by {})", self.label, in_sigmas(self.score()))
    }

    fn failure(&self, doubts: &[String]) -> String {
        let cause = if !doubts.is_empty() {
            format!("note that {}", doubts.join(", and "))
        } else if self.comparison.stderr.is_nan() {
            "more --samples show whether this one is typical, and a larger N whether the error shrinks".into()
        } else {
            "a larger N shows whether the error shrinks".into()
        };
        format!("{}; {cause}", self.outcome())
    }
}

/// What a run has to show for its prediction.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// What makes the prediction, such as "state evolution".
    pub theory: &'static str,
    /// In the order in which a failure is best understood, such as by rising t.
    pub tests: Vec<ZTest>,
    /// Reasons why agreement would not settle the matter, such as "the chains have not mixed".
    pub doubts: Vec<String>,
}

impl Evidence {
    pub fn new(theory: &'static str) -> Self {
        Self { theory, ..Self::default() }
    }

    /// Adds a test, unless the run lacks the measurement or the prediction, or the quantity has no size.
    pub fn test(&mut self, label: impl Into<String>, comparison: Comparison, allowance: Allowance) {
        self.add(ZTest { label: label.into(), comparison, allowance, is_upper_bound: false });
    }

    /// As [`Self::test`].
    pub fn add(&mut self, test: ZTest) {
        let Comparison { measured, predicted, .. } = test.comparison;
        if !measured.is_nan() && !predicted.is_nan() && test.allowance.size > 0.0 {
            self.tests.push(test);
        }
    }
}

choices! {
    pub enum Finding {
        Holds = "holds",
        Fails = "fails",
        /// Nothing contradicts the prediction, but the run cannot confirm it
        Open = "open",
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub finding: Finding,
    /// The largest z-score. NaN if nothing was tested.
    pub score: f64,
    /// The last line of a report.
    pub sentence: String,
    /// For a failure, the first test that shows it.
    pub warning: Option<String>,
}

fn in_sigmas(score: f64) -> String {
    if score < 100.0 { format!("{score:.1}σ") } else { format!("{}σ", significant(score, 2)) }
}

/// A clause on the largest difference that the tests let pass, if a reader of the table would notice it.
fn excused_difference(tests: &[ZTest]) -> String {
    let noticeable = tests.iter().filter(|test| !test.is_upper_bound && test.difference() > NOTICEABLE);
    let Some(widest) = noticeable.max_by(|a, b| a.difference().total_cmp(&b.difference())) else {
        return String::new();
    };
    let Comparison { measured, predicted, .. } = widest.comparison;
    let gap = significant((measured - predicted).abs(), 2);
    format!(". N is small enough to excuse a difference of {gap} in {}", widest.label)
}

impl Verdict {
    pub fn on(Evidence { theory, tests, doubts }: &Evidence) -> Self {
        let limit = score_limit(tests.len());
        let score = tests.iter().map(ZTest::score).fold(f64::NAN, f64::max);
        let largest = match tests.len() {
            1 => format!("its one test is off by {}", in_sigmas(score)),
            count => format!("the worst of {count} tests is off by {}", in_sigmas(score)),
        };
        let verdict =
            |finding, text: String| Self { finding, score, sentence: format!("Verdict: {text}."), warning: None };
        if let Some(first) = tests.iter().find(|test| test.score() >= limit) {
            if tests.iter().all(|test| test.certain_score() < limit) {
                let advice = format!("--samples {ENOUGH_SAMPLES} shows whether that is the scatter of the samples");
                return verdict(Finding::Open, format!("open, as {}; {advice}", first.outcome()));
            }
            let warning = Some(format!("{theory} fails: {}", first.failure(doubts)));
            return Self { warning, ..verdict(Finding::Fails, format!("{theory} fails; {largest}")) };
        }
        let is_sharp = tests.iter().any(|test| limit * test.sigma() < COARSEST * test.allowance.size);
        let doubts = doubts.join(", and ");
        match (tests.is_empty(), doubts.is_empty()) {
            (true, true) => {
                verdict(Finding::Open, format!("open, as this run measures nothing that {theory} predicts"))
            }
            (true, false) => verdict(Finding::Open, format!("open, as {doubts}")),
            (false, false) => {
                verdict(Finding::Open, format!("open; nothing contradicts {theory} ({largest}), but {doubts}"))
            }
            _ if is_sharp => verdict(Finding::Holds, format!("{theory} holds; {largest}{}", excused_difference(tests))),
            _ => verdict(
                Finding::Open,
                format!(
                    "open; nothing contradicts {theory} ({largest}), but it takes a larger N or more samples to tell"
                ),
            ),
        }
    }

    pub fn record(&self) -> Record {
        let mut record = Record::default();
        let passed = if self.finding == Finding::Open { f64::NAN } else { f64::from(self.finding == Finding::Holds) };
        record.store(&PREDICTION_SCORE, &self.score);
        record.store(&PREDICTION_PASSED, &passed);
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::statistics::Mean;
    use crate::random::Key;

    fn finding(samples: &[f64], sites: f64, doubts: &[&str]) -> Finding {
        let mean = Mean::from_iter(samples.iter().copied());
        let comparison =
            Comparison { measured: mean.value(), stderr: mean.stderr(), count: mean.count(), predicted: 1.0 };
        let mut evidence =
            Evidence { doubts: doubts.iter().map(|&doubt| doubt.into()).collect(), ..Evidence::new("it") };
        evidence.test("variance", comparison, Allowance::of_mean(1.0, sites, 1.0));
        Verdict::on(&evidence).finding
    }

    #[test]
    fn means_of_gaussian_squares_pass_and_fail_once_they_are_scaled() {
        const SITES: usize = 4096;
        for (seed, samples) in (0..60).zip([1, 2, 3, 16].into_iter().cycle()) {
            let mut normals = vec![0.0; SITES * samples];
            Key { seed, sample: 0 }.stream("test").normals(0, &mut normals);
            let variances = |scale: f64| -> Vec<f64> {
                normals.chunks(SITES).map(|z| scale * z.iter().map(|z| z * z).sum::<f64>() / SITES as f64).collect()
            };
            assert_eq!(finding(&variances(1.0), SITES as f64, &[]), Finding::Holds);
            assert_ne!(finding(&variances(1.3), SITES as f64, &[]), Finding::Holds);
            assert_eq!(finding(&variances(1.6), SITES as f64, &[]), Finding::Fails);
        }
    }

    #[test]
    fn a_blow_up_fails_and_weak_evidence_is_left_open() {
        assert_eq!(finding(&[1.0, 1.0, 1.0, 1e4], 1e4, &[]), Finding::Fails);
        assert_eq!(finding(&[1.0, f64::INFINITY], 1e4, &[]), Finding::Fails);
        assert_eq!(finding(&[1.0], 16.0, &[]), Finding::Open);
        assert_eq!(finding(&[1.2], 1e4, &[]), Finding::Open);
        assert_eq!(finding(&[1.2; 8], 1e4, &[]), Finding::Fails);
        assert_eq!(finding(&[f64::NAN], 1e4, &[]), Finding::Open);
        assert_eq!(finding(&[1.0], 1e4, &["the chains have not mixed"]), Finding::Open);
    }
}
