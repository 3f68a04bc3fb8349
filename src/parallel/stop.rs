//! Stopping a long computation that every rank makes for itself.

use super::Comm;
use crate::error::{Collective, Error, Result};
use crate::progress::signalled;

/// What such a computation calls now and then, from its main thread. It fails once a stop has been asked for.
pub type CheckStop<'a> = &'a dyn Fn() -> Result<()>;

impl Comm {
    /// Runs `work`, which must not communicate, on every rank. A signal to any rank stops all of them.
    /// The ranks need not check equally often. Collective.
    pub fn stoppable<T>(&self, work: impl FnOnce(CheckStop) -> Result<T>) -> Collective<T> {
        // Whether any rank is signalled, and whether any is still at work.
        let confer = |is_working: bool| {
            let mut flags = [signalled(), is_working].map(f64::from);
            self.max_each(&mut flags);
            flags.map(|flag| flag > 0.0)
        };
        let result = work(&|| if confer(true)[0] { Err(Error::stop()) } else { Ok(()) });
        while confer(false)[1] {}
        self.agree(result)
    }
}
