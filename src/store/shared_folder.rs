//! The ranks' agreement that they all see the folder of this launch's claim.

use super::claim::Claim;
use super::files;
use crate::error::{Collective, Error, Result, require};
use crate::parallel::{Comm, launch};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub struct SharedFolder {
    /// See [`Claim::scratch`].
    pub scratch: PathBuf,
    /// What the launch is writing, for messages.
    what: String,
    /// Ranks share their cached pages only if they have both in common.
    node: usize,
    mount: u64,
    rank: usize,
}

impl SharedFolder {
    /// The root gives its claim on `what`, and each rank the number of its `node`.
    /// Refuses a folder that some rank does not see. Collective.
    pub fn agree(world: &Comm, node: usize, claim: Option<&Claim>, what: &str) -> Collective<Self> {
        let bytes = world.share(0, || claim.expect("the root has the claim").scratch().as_os_str().as_bytes().to_vec());
        let scratch = PathBuf::from(std::ffi::OsStr::from_bytes(&bytes));
        let unshared = |_| {
            Error::input(format!(
                "rank {} on {} does not see the folder in which rank 0 writes {what}; \
                 give -o a place on a file system that all nodes share",
                world.rank(),
                launch::host()
            ))
        };
        let mount = world.agree(files::wait_for(&scratch).map_err(unshared))?.dev();
        Ok(Self { scratch, what: what.into(), node, mount, rank: world.rank() })
    }

    /// A name under which this rank can make one file at a time, before it renames it.
    pub fn draft(&self) -> PathBuf {
        self.scratch.join(format!("draft-{}", self.rank))
    }

    /// Whether these ranks may write into one file at once. Collective over them.
    pub fn is_one_writing_node(&self, ranks: &Comm) -> bool {
        let own = (self.node, self.mount);
        !ranks.any(ranks.share(0, || own) != own)
    }

    /// Fails if another job has taken this one for dead, or somebody has removed its folder. Not collective.
    pub fn check_claim(&self) -> Result<()> {
        require!(
            files::is_still_there(&self.scratch),
            "another job has taken over {}, or its work folder was removed",
            self.what
        );
        Ok(())
    }
}
