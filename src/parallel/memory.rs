//! How much memory this node offers and this process has taken, where Linux tells.

use super::launch::count_in;
use std::fs::read_to_string;
use std::path::Path;

pub(super) const MEBIBYTE: f64 = (1 << 20) as f64;

/// The first word after `label` on a line of the file.
pub(super) fn number_in(path: impl AsRef<Path>, label: &str) -> Option<f64> {
    let text = read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// The tightest limit of this process's control group and its ancestors, in either version.
fn control_group_limit() -> Option<f64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let levels = Path::new(group).ancestors().map(|level| Path::new(root).join(level).join(file));
        levels.filter_map(|path| number_in(path, "")).reduce(f64::min)
    });
    limits.reduce(f64::min)
}

fn slurm_limit() -> Option<f64> {
    let per_cpu = || Some(count_in("SLURM_MEM_PER_CPU")? * count_in("SLURM_CPUS_ON_NODE")?);
    count_in("SLURM_MEM_PER_NODE").or_else(per_cpu).filter(|&limit| limit > 0).map(|limit| limit as f64 * MEBIBYTE)
}

/// The bytes that the ranks on this node may use together; infinite if nothing is known.
pub fn node_limit() -> f64 {
    let limits = [
        number_in("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes * 1024.0),
        control_group_limit(),
        slurm_limit(),
    ];
    let chosen = count_in("SEMIAMP_MEMORY_LIMIT").map(|bytes| bytes as f64);
    chosen.unwrap_or_else(|| limits.into_iter().flatten().fold(f64::INFINITY, f64::min))
}

/// The most bytes that this process has held; 0 if unknown.
pub fn peak() -> f64 {
    number_in("/proc/self/status", "VmHWM:").map_or(0.0, |kibibytes| kibibytes * 1024.0)
}
