//! What earlier launches have done of each point. All ranks share the reading that it takes.

use super::plan::Workload;
use super::point::{Point, Points};
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use crate::store::{EarlierWork, Findings, Fingerprints, Survey, Verify, survey};
use serde::{Deserialize, Serialize};

/// A point that may have work left.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenPoint {
    pub point: usize,
    pub earlier: EarlierWork,
}

/// Gives the root the work that is kept of each `begun` point: `None` if its result is whole.
/// Refuses work that was begun with other settings or inputs. Collective; all ranks give the same points.
pub fn survey(
    world: &Comm,
    points: &dyn Points,
    inputs: &Fingerprints,
    begun: &[OpenPoint],
    verify: Verify,
) -> Collective<Vec<Option<EarlierWork>>> {
    let parts = (world.size() / begun.len().max(1)).max(1);
    let inspect = |piece_of_work: usize| -> Result<Findings> {
        let OpenPoint { point, earlier } = &begun[piece_of_work / parts];
        let point = points.point(*point)?;
        let run = point.request(&Workload::of(&*point.spec)?, inputs)?;
        Survey { run, result: earlier.result, verify, part: piece_of_work % parts, parts }.inspect()
    };
    let own: Result<Vec<_>> = (world.rank()..begun.len() * parts).step_by(world.size()).map(inspect).collect();
    let mut by_rank: Vec<_> = world.gather(world.agree(own)?).into_iter().map(Vec::into_iter).collect();
    let mut findings = (0..by_rank.len()).cycle().map_while(|rank| by_rank[rank].next());
    let conclude = |begun: &OpenPoint| {
        let Point { spec, workspace, .. } = points.point(begun.point)?;
        let findings = findings.by_ref().take(parts).collect();
        survey::conclude(&workspace, &spec.sampling().numbers()?, begun.earlier.result, findings)
    };
    world.agree(begun.iter().filter(|_| world.is_root()).map(conclude).collect())
}
