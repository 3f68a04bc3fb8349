#!/usr/bin/env bash
# Runs the scenarios of tests/cluster on two real NFS clients inside an emulator, for each of two kinds
# of mount. RUNS is the number of runs that are killed and resumed, and SEED chooses how.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
SEMIAMP=${SEMIAMP:-$root/target/release/semiamp}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

{
    echo "set -euo pipefail; RUNS=${RUNS:-10} RANDOM=${SEED:-1}"
    cat "$root/tests/cluster/scenarios.sh" - <<'GUEST'
SHARED=/srv/export LOCAL=$(mktemp -d) NODES=2 RANKS_PER_NODE_MOST=2 SAMPLES=32 POLL=0.5
on_cluster() {
    mpirun --bind-to none --mca orte_tmpdir_base "$(mktemp -d)" \
        -n "$RANKS_PER_NODE" -wdir /mnt/a "$LOCAL/rank" "$@" : -n "$RANKS_PER_NODE" -wdir /mnt/b "$LOCAL/rank" "$@"
}
write_rank_script "$BINARY"
stop_and_resume
every_job
killed_runs "$RUNS"
sharded_sweep
double_submission
GUEST
} >"$folder/script"

for options in vers=4.2 vers=3,nolock; do
    echo "NFS with $options"
    NFS_OPTIONS=$options DEADLINE=7200 "$root/scripts/two-nfs-clients.sh" "$SEMIAMP" "$folder/script" "$folder/$options"
    python3 "$root/tests/cluster/check.py" expected "$folder/$options" "$SEMIAMP"
done
