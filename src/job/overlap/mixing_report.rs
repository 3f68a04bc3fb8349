//! What the report says of the Markov chains.

use super::quantities::*;
use crate::error::Result;
use crate::gibbs::mcmc::mixing::Obstacle;
use crate::quantity::Record;
use crate::runner::Report;
use crate::runner::report::significant;

pub fn add_mixing(report: &mut Report, results: &Record) -> Result<()> {
    let Some(unmixed) = results.find_number(&UNMIXED) else { return Ok(()) };
    let r_hat = significant(results.number(&WORST_R_HAT)?, 4);
    let time = significant(results.number(&WORST_TIME)?, 3);
    let mut worst = format!("at worst R-hat {r_hat}, autocorrelation time {time} sweeps");
    let swap_rate = results.number(&WORST_SWAP_RATE)?;
    if !swap_rate.is_nan() {
        worst += &format!(", swap rate {}", significant(swap_rate, 3));
    }
    let instances = results.number(&INSTANCES)?;
    if unmixed == 0.0 {
        report.notes.push(format!("The chains have mixed: {worst}."));
    } else {
        // A file of an earlier release does not hold the reason.
        let obstacle = results.find_number(&WORST_OBSTACLE).and_then(Obstacle::from_number).unwrap_or(Obstacle::Slow);
        let advice = obstacle.advice();
        report
            .warnings
            .push(format!("the chains of {unmixed} of {instances} instances have not mixed ({worst}): {advice}"));
    }
    if let Some(tempered) = results.find_number(&TEMPERED).filter(|&count| 0.0 < count && count < instances) {
        report.notes.push(format!("Only {tempered} of the {instances} instances needed tempering."));
    }
    Ok(())
}
