//! The replica-symmetric prediction of a run, and the thresholds along one of its parameters.

use super::flags::ModelSettings;
use super::observables::{matrix_axes, suffix};
use super::{Method, OverlapJob};
use crate::bayes::message_passing::Plan;
use crate::bayes::replica::branches::{Branch, Branches, Problem, STARTS};
use crate::bayes::replica::thresholds::{KINDS, PHASES, Phase, locate};
use crate::error::{Result, require};
use crate::model::planted::{Model, Stack};
use crate::model::side::SideChannel;
use crate::numeric::small::{Matrix, inner, trace};
use crate::random::Key;
use crate::record::{Averages, Axis, Record};
use crate::setting::{Choice, choices, settings};
use std::f64::consts::PI;

/// Its description says why there is no prediction, if there is none.
pub const AVAILABLE: &str = "theory/available";
/// A λ with more random entries than this is taken at the centre of D_K.
const MOST_RANDOM_ENTRIES: usize = 3;

choices! {
    pub enum Parameter {
        Snr = "snr",
        /// The last value of --alpha
        Alpha = "alpha",
        /// The last value of --noise
        Noise = "noise",
        Density = "density",
        Side = "side",
    }
}

impl Parameter {
    pub fn name(self) -> String {
        Choice::name(self).into()
    }

    fn set(self, flags: &ModelSettings, value: f64) -> ModelSettings {
        let mut flags = flags.clone();
        let set_last = |values: &mut Vec<f64>| {
            values.pop();
            values.push(value);
        };
        match self {
            Self::Snr => flags.snr = value,
            Self::Alpha => set_last(&mut flags.alpha),
            Self::Noise => set_last(&mut flags.noise),
            Self::Density => flags.density = value,
            Self::Side => flags.side = value,
        }
        flags
    }
}

settings! {
    pub struct TheorySettings under "Replica theory" {
        /// Locate the phase transitions along this parameter
        pub thresholds: Option<Parameter> as "PARAMETER",
        /// The range to search [default: 0,16 for snr, 0.01,4 for alpha and noise, 0.01,1 for density, 0,1 for side]
        between: Vec<f64> as "LOW,HIGH",
        /// Leave out the prediction
        no_theory: bool,
    }
}

impl TheorySettings {
    /// The parameter to search along, with its range.
    pub fn search(&self) -> Option<(Parameter, f64, f64)> {
        self.thresholds.map(|parameter| match (&self.between[..], parameter) {
            (&[low, high], _) => (parameter, low, high),
            (_, Parameter::Snr) => (parameter, 0.0, 16.0),
            (_, Parameter::Alpha | Parameter::Noise) => (parameter, 0.01, 4.0),
            (_, Parameter::Density) => (parameter, 0.01, 1.0),
            (_, Parameter::Side) => (parameter, 0.0, 1.0),
        })
    }

    pub fn check(&self, flags: &ModelSettings, theory_only: bool) -> Result<()> {
        let wanted = theory_only || self.thresholds.is_some();
        require!(!(self.no_theory && wanted), "--no-theory goes with neither --theory-only nor --thresholds");
        require!(self.between.is_empty() || self.thresholds.is_some(), "--between needs --thresholds");
        let Some((parameter, low, high)) = self.search() else { return Ok(()) };
        require!(matches!(self.between.len(), 0 | 2) && low < high, "--between takes two values, the lower one first");
        let at = |value: f64| {
            let flags = parameter.set(flags, value);
            let model = flags.model()?;
            Ok((flags.side(model.rank())?, model))
        };
        let ends = [low, high].map(at).into_iter().collect::<Result<Vec<_>>>();
        let ends =
            ends.map_err(|error| error.at(format!("--thresholds {} between {low} and {high}", parameter.name())))?;
        require!(ends[0] != ends[1], "--thresholds {0}: this model does not depend on --{0}", parameter.name());
        Ok(())
    }
}

/// Every block's λ, where entry e of the random ones lies `offset(e)` above its lower end.
/// Without a size, a side channel that decays with n is taken in its limit.
fn sides_at(model: &Model, side: &SideChannel, n: usize, offset: impl Fn(usize) -> f64) -> Vec<Matrix> {
    let (rank, studied) = (model.rank(), model.studied());
    let scale = if n == 0 && side.exponent > 0.0 { 0.0 } else { side.scale(n) };
    let entry =
        |block: usize, k: usize, l: usize| (block - studied.start) * rank * (rank + 1) / 2 + l * (l + 1) / 2 + k;
    let of_block = |block: usize| {
        if !studied.contains(&block) {
            return Matrix::zeros((rank, rank));
        }
        side.shape.clone().unwrap_or_else(|| SideChannel::shape_at(rank, |k, l| offset(entry(block, k, l)))) * scale
    };
    (0..model.ratios().len()).map(of_block).collect()
}

/// Coordinate `entry` of point `node` in Stroud's rule of degree 3, which has 2d equal weights in [0, 1]ᵈ.
fn stroud(dimension: usize, node: usize, entry: usize) -> f64 {
    let angle = ((entry | 1) * (node + 1)) as f64 * PI / dimension as f64;
    let unpaired = entry + 1 == dimension && entry.is_multiple_of(2);
    let wave = if entry.is_multiple_of(2) { angle.cos() } else { angle.sin() };
    0.5 + wave / if unpaired { 12f64.sqrt() } else { 6f64.sqrt() }
}

/// What a prediction is made for.
struct Prediction<'a> {
    flags: &'a ModelSettings,
    model: &'a Model,
    side: &'a SideChannel,
    /// The λ of the studied blocks, if an instance brings its own.
    given: Option<Vec<Matrix>>,
    n: usize,
    subset: &'a [usize],
    /// How message passing runs, if it does.
    passing: Option<Plan>,
}

impl OverlapJob {
    /// The `theory/` arrays, or the reason why there are none. Not collective.
    pub(super) fn prediction(&self) -> Result<Record> {
        let (Self { settings, model, side, .. }, n) = (self, self.n());
        if settings.theory.no_theory {
            return Ok(Record::default());
        }
        if !settings.is_matched() {
            return Ok(unavailable("the theory is that of a student who knows the snr"));
        }
        let key = Key { seed: settings.sampling.seed, sample: 0 };
        let first = self.file.as_ref().map(|file| file.read(model, side, n, key)).transpose()?;
        let given = first.map(|instance| instance.sides.into_iter().map(|side| side.lambda).collect::<Vec<_>>());
        let given = given.filter(|given| given[0] != side.lambda(key, model.studied().start, model.rank(), n));
        let mut prediction =
            Prediction { flags: &settings.model, model, side, given, n, subset: &settings.subset, passing: None };
        if settings.method == Some(Method::Amp) {
            let perturbed = prediction.lambdas().0.iter().flatten().any(|&entry| entry != 0.0);
            prediction.passing = Some(settings.passing.plan(model, perturbed)?);
        }
        Ok(prediction.record(&settings.theory).unwrap_or_else(|reason| unavailable(&reason)))
    }
}

type Found<T> = std::result::Result<T, String>;

/// The axis of message passing's steps.
pub fn steps_axis(steps: usize) -> Axis {
    Axis::counting("t", steps + 1)
}

/// The sum of the entries of an error matrix over the columns of `subset`; all of them if it is empty.
pub fn subset_error(errors: &Matrix, subset: &[usize]) -> f64 {
    let chosen = |k: &usize| subset.is_empty() || subset.contains(k);
    errors.indexed_iter().filter(|((k, l), _)| chosen(k) && chosen(l)).map(|(_, entry)| entry).sum()
}

/// The record of a run without a prediction.
fn unavailable(reason: &str) -> Record {
    let mut record = Record::default();
    record.put_scalar(AVAILABLE, reason, 0.0);
    record
}

impl Prediction<'_> {
    /// The central λ, and the values over which a random λ is averaged, if that is quick.
    fn lambdas(&self) -> (Vec<Matrix>, Vec<Vec<Matrix>>) {
        let (rank, studied) = (self.model.rank(), self.model.studied());
        let mut centre = sides_at(self.model, self.side, self.n, |_| 0.5);
        if let Some(given) = &self.given {
            centre[studied.clone()].clone_from_slice(given);
        }
        let entries = studied.len() * rank * (rank + 1) / 2;
        let layered = matches!(self.model, Model::Stack(Stack { hidden, .. }) if !hidden.is_empty());
        let random = self.given.is_none() && self.side.shape.is_none() && trace(&centre[studied.start]) > 0.0;
        let nodes = if random && entries <= MOST_RANDOM_ENTRIES && (rank == 1 || !layered) { 2 * entries } else { 0 };
        let at = |node| sides_at(self.model, self.side, self.n, |entry| stroud(entries, node, entry));
        (centre, (0..nodes).map(at).collect())
    }

    /// A branch under the names `theory/PREFIXmmse` and so on. One that is absent is all NaN.
    fn put_branch(&self, record: &mut Record, (prefix, which): (&str, &str), branch: Option<&Branch>, all: &Branches) {
        let rank = self.model.rank();
        let mut put = |name: &str, what: &str, axes: &[Axis], values: Vec<f64>| {
            record.put(&format!("theory/{prefix}{name}"), &format!("{what} on the {which} branch"), axes, values);
        };
        let information = branch.map_or(f64::NAN, |branch| branch.information);
        put("mutual_information", "the potential Φ = lim I/n", &[], vec![information]);
        if !all.best().generalisation_error.is_nan() {
            let error = branch.map_or(f64::NAN, |branch| branch.generalisation_error);
            put("generalisation_error", "the mean squared error on a fresh observation", &[], vec![error]);
        }
        if prefix.is_empty() {
            put("free_energy", "f = Φ + E H(X)/n", &[], vec![information + all.signal_energy]);
        }
        for (index, block) in self.model.studied().enumerate() {
            let overlap =
                branch.map_or(Matrix::from_elem((rank, rank), f64::NAN), |branch| branch.overlaps[block].clone());
            let (moment, named) = (&all.moments[block], |name: &str| format!("{name}{}", suffix(index)));
            let errors = moment - &overlap;
            put(&named("overlap"), "Q", &matrix_axes(rank), overlap.iter().copied().collect());
            put(&named("mmse"), "Tr(Ω − Q)", &[], vec![trace(&errors)]);
            put(&named("matrix_mmse"), "‖Ω‖² − ‖Q‖²", &[], vec![inner(moment, moment) - inner(&overlap, &overlap)]);
            if prefix.is_empty() {
                put(
                    &named("subset_mmse"),
                    "the sum of Ω − Q over the subset",
                    &[],
                    vec![subset_error(&errors, self.subset)],
                );
                put(&named("mmse_matrix"), "Ω − Q", &matrix_axes(rank), errors.into_iter().collect());
            }
        }
    }

    /// The arrays that are averaged over λ.
    fn at_one_lambda(&self, problem: &Problem, branches: &Branches) -> Found<Record> {
        let mut record = Record::default();
        self.put_branch(&mut record, ("", "optimal"), Some(branches.best()), branches);
        for (index, start) in STARTS.iter().enumerate() {
            self.put_branch(&mut record, (&format!("{start}_"), start), branches.found.get(index), branches);
        }
        if let Some(Plan { start, steps, .. }) = self.passing {
            let (path, [rows, columns]) = (problem.trajectory(start, steps)?, matrix_axes(self.model.rank()));
            let axes = [steps_axis(steps), rows, columns];
            for (index, block) in self.model.studied().enumerate() {
                let values = path.iter().flat_map(|overlaps| &overlaps[block]).copied().collect();
                record.put(&format!("theory/overlap_by_step{}", suffix(index)), "state evolution's Q", &axes, values);
            }
        }
        Ok(record)
    }

    fn fixed_points(&self) -> Found<Record> {
        let (centre, nodes) = self.lambdas();
        let problem = Problem::new(self.model, &centre)?;
        let branches = problem.branches()?;
        let mut record = self.at_one_lambda(&problem, &branches)?;
        let mut averages = Averages::default();
        for sides in &nodes {
            let problem = Problem::new(self.model, sides)?;
            averages.add(&self.at_one_lambda(&problem, &problem.branches()?)?, "theory");
        }
        let means = averages.into_record();
        for (path, array) in record.clone().iter() {
            // An infinite Φ has no running mean, and is infinite at the centre too.
            let mean = means.values(&path.replacen("theory", "average", 1));
            if !mean.is_empty() && array.values.iter().all(|value| value.is_finite()) {
                record.put(path, &format!("{}, averaged over λ", array.description), &array.axes, mean.to_vec());
            }
        }
        let names = |names: &[&str]| {
            names.iter().enumerate().map(|(k, name)| format!("{k} {name}")).collect::<Vec<_>>().join(", ")
        };
        let settled = branches.found.iter().all(|branch| branch.converged);
        let error = problem.integration_error(branches.best())?;
        for (name, description, value) in [
            ("integration_error", "the most that other quadrature nodes move an entry of Q, or Φ".into(), error),
            ("settled", "1 if state evolution came to rest from every start".into(), f64::from(settled)),
            ("coexisting", "1 if the uninformed and the informed branch differ".into(), f64::from(branches.coexist())),
            ("optimal_branch", names(&STARTS), branches.optimal as f64),
            ("phase", names(&PHASES), Phase::new(self.model, branches).index() as f64),
        ] {
            record.put_scalar(&format!("theory/{name}"), &description, value);
        }
        Ok(record)
    }

    /// A random λ is taken at the centre of D_K.
    fn thresholds(&self, (parameter, low, high): (Parameter, f64, f64), record: &mut Record) -> Found<()> {
        let phase_at = |value: f64| -> Found<Phase> {
            let flags = parameter.set(self.flags, value);
            let model = flags.model().map_err(|error| error.to_string())?;
            let side = flags.side(model.rank()).map_err(|error| error.to_string())?;
            let branches = Problem::new(&model, &sides_at(&model, &side, self.n, |_| 0.5))?.branches()?;
            Ok(Phase::new(&model, branches))
        };
        for ((name, meaning), value) in KINDS.iter().zip(locate(low, high, phase_at)?) {
            record.put_scalar(
                &format!("theory/{name}_threshold"),
                &format!("the {} at which {meaning}", parameter.name()),
                value,
            );
        }
        Ok(())
    }

    fn record(&self, flags: &TheorySettings) -> Found<Record> {
        let mut record = self.fixed_points()?;
        flags.search().map_or(Ok(()), |search| self.thresholds(search, &mut record))?;
        record.put_scalar(AVAILABLE, "1 if there is a prediction", 1.0);
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strouds_rule_integrates_cubics_inside_the_cube() {
        for dimension in 1..=MOST_RANDOM_ENTRIES {
            let point = |node| (0..dimension).map(|entry| stroud(dimension, node, entry)).collect();
            let points: Vec<Vec<f64>> = (0..2 * dimension).map(point).collect();
            let mean = |f: &dyn Fn(&[f64]) -> f64| points.iter().map(|x| f(x)).sum::<f64>() / points.len() as f64;
            for k in 0..dimension {
                assert!((mean(&|x| x[k].powi(3)) - 0.25).abs() < 1e-14);
                assert_eq!(mean(&|x| f64::from((0.0..1.0).contains(&x[k]))), 1.0);
                (0..k).for_each(|l| assert!((mean(&|x| x[k] * x[l] * x[l]) - 1.0 / 6.0).abs() < 1e-14));
            }
        }
    }
}
