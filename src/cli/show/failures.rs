//! The warnings of samples or points that failed.

/// Failures, warnings and series that are listed before the rest is left to the file.
pub const LISTED: usize = 6;

/// Takes the number and the cause of each sample or point. The cause is empty unless it failed.
pub fn warn_of_failures<'a>(what: &str, causes: impl ExactSizeIterator<Item = (usize, &'a String)>) {
    let all = causes.len();
    let failed: Vec<_> = causes.filter(|(_, cause)| !cause.is_empty()).collect();
    failed.iter().take(LISTED).for_each(|(index, cause)| log::warn!("{what} {index} failed: {cause}"));
    if failed.len() > LISTED {
        log::warn!("{} of {all} {what}s failed in all", failed.len());
    }
}
