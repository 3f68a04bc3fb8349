//! A launch's claim, whose folder all its ranks see.

use super::claim::Claim;
use super::files;
use crate::error::{Collective, Error, Result, require};
use crate::parallel::{Comm, launch};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct SharedClaim {
    /// The root holds it.
    _claim: Option<Claim>,
    /// See [`Claim::scratch`].
    pub scratch: PathBuf,
    /// What the launch is writing, for messages.
    what: String,
    /// Ranks share their cached pages only if they have both in common.
    node: usize,
    mount: u64,
    rank: usize,
}

impl SharedClaim {
    /// The root gives its `claim` on `what`, and each rank the number of its `node`.
    /// Refuses a folder that some rank does not see. Collective.
    pub fn agree(world: &Comm, node: usize, claim: Option<Claim>, what: &Path) -> Collective<Self> {
        let on_root = || claim.as_ref().expect("the root has the claim").scratch.clone().into_os_string();
        let scratch = PathBuf::from(world.share(0, on_root));
        let (what, rank) = (what.display().to_string(), world.rank());
        let unshared = |_| {
            let host = launch::host();
            Error::input(format!("rank {rank} on {host} does not see the folder in which rank 0 writes {what}"))
                .with_advice("give -o a place on a file system that all nodes share")
        };
        let mount = world.agree(files::wait_for(&scratch).map_err(unshared))?.dev();
        Ok(Self { scratch, _claim: claim, what, node, mount, rank })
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
    pub fn check(&self) -> Result<()> {
        let is_held = files::is_still_there(&self.scratch);
        require!(is_held, "another job has taken over {}, or its work folder was removed", self.what);
        Ok(())
    }
}
