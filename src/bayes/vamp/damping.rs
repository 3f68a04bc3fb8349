//! Damping that adapts by itself. It stays at 0, where state evolution predicts the path, for as long as that path is sound.

use super::iteration::SiteMeans;

/// A step that is not shorter than this share of the last makes no headway by itself.
const CONTRACTION: f64 = 0.9;
/// Two steps with a larger cosine between them drift one way, which no damping would mend.
const DRIFT: f64 = 0.5;
/// Two with a smaller one swing back.
const SWING: f64 = -0.5;
/// So many doubtful steps shorten the stride by this factor, unless as many sound ones come between them.
const PATIENCE: usize = 2;
const SHORTER: f64 = 0.7;
const LEAST_STRIDE: f64 = 0.02;
/// So many steps of steady drift in a row lengthen it again.
const CALM: usize = 10;
const LONGER: f64 = 1.15;

pub struct Damping {
    /// The share of the old fields that the next step keeps.
    pub share: f64,
    /// It never goes below this; `None` if it does not adapt.
    least: Option<f64>,
    doubtful: usize,
    calm: usize,
}

impl Damping {
    pub fn new(share: f64, adapts: bool) -> Self {
        Self { share, least: adapts.then_some(share), doubtful: 0, calm: 0 }
    }

    /// Takes in a step. On the path of state evolution the iterates are a martingale, so the mean square of a step is
    /// what the variance loses in it.
    pub fn observe(&mut self, before: &SiteMeans, now: &SiteMeans) {
        let Some(least) = self.least.filter(|_| before.step_square > 0.0) else { return };
        let cosine = now.step_product / (now.step_square * before.step_square).sqrt();
        let contraction = if cosine < SWING { CONTRACTION.powi(4) } else { CONTRACTION };
        let gains = before.variance - now.variance > 0.5 * now.step_square && cosine > SWING;
        let is_sound = now.step_square < contraction.powi(2) * before.step_square || cosine > DRIFT || gains;
        self.doubtful = if is_sound { self.doubtful.saturating_sub(1) } else { self.doubtful + 2 };
        self.calm = if cosine > CONTRACTION { self.calm + 1 } else { 0 };
        let factor = match (self.doubtful > 2 * PATIENCE - 1, self.calm >= CALM) {
            (true, _) => SHORTER,
            (_, true) => LONGER,
            _ => return,
        };
        self.share = (1.0 - (factor * (1.0 - self.share)).max(LEAST_STRIDE)).max(least);
        (self.doubtful, self.calm) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After some steps, each of which is the last times `ratio`.
    fn after(mut damping: Damping, steps: i32, ratio: f64) -> Damping {
        let step = |t: i32| SiteMeans {
            step_square: ratio.powi(2 * t),
            step_product: ratio.powi(2 * t - 1),
            ..SiteMeans::default()
        };
        (0..steps).for_each(|t| damping.observe(&step(t), &step(t + 1)));
        damping
    }

    #[test]
    fn a_lasting_swing_is_damped_and_a_drift_frees_it_again() {
        for ratio in [0.5, -0.5, 0.99, 1.5] {
            assert_eq!(after(Damping::new(0.0, true), 30, ratio).share, 0.0);
        }
        let damped = after(Damping::new(0.1, true), 4, -1.0);
        assert!(damped.share > 0.5);
        assert_eq!(after(damped, 100, 0.99).share, 0.1);
        assert_eq!(after(Damping::new(0.1, false), 30, -1.0).share, 0.1);
    }
}
