//! What the report says of the Markov chains.

use super::quantities::*;
use crate::error::Result;
use crate::gibbs::mcmc::mixing::{FEWEST_DRAWS, R_HAT_LIMIT};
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
    if unmixed == 0.0 {
        report.notes.push(format!("The chains have mixed: {worst}."));
    } else {
        report.warnings.push(format!(
            "the chains of {unmixed} of {} instances have not mixed ({worst}; they need R-hat below {R_HAT_LIMIT}, \
             {FEWEST_DRAWS} autocorrelation times and every constraint met): raise --sweeps or --temperatures",
            significant(results.number(&INSTANCES)?, 3)
        ));
    }
    Ok(())
}
