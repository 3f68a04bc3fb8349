#!/usr/bin/env bash
# Runs the scenarios of tests/cluster on four virtual nodes, each with its own network, cache and
# locks. Needs root. RUNS is the number of runs that are killed and resumed, and SEED chooses how.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
SEMIAMP=${SEMIAMP:-$root/target/release/semiamp}
PATH=$PATH:/usr/sbin
((EUID == 0)) || exec sudo --preserve-env=RUNS,SEED env PATH="$PATH" SEMIAMP="$SEMIAMP" "$0"
if [[ ! -c /dev/fuse ]]; then
    echo "There is no FUSE here, so the nodes share one cache, and only their networks are apart."
    export PLAIN=1
fi

LOCAL=$(mktemp -d)
SHARED=$LOCAL/shared NODES=4 RANKS_PER_NODE_MOST=2 SAMPLES=400 POLL=0.02 RANDOM=${SEED:-1}
mkdir "$SHARED" "$LOCAL/small"
finish() {
    local rank
    for rank in "${ranks[@]}"; do ! is_running "$rank" || kill -KILL "$rank"; done
    wait
    umount --lazy "$LOCAL/small" 2>/dev/null || true
    rm -rf "$LOCAL"
}
ranks=()
trap finish EXIT
# shellcheck source=../tests/cluster/scenarios.sh
source "$root/tests/cluster/scenarios.sh"

on_cluster() {
    # Launchers that start together would race to make Open MPI's folder in one place.
    RANKS_PER_NODE=$RANKS_PER_NODE timeout 300 "$root/scripts/virtual-cluster.sh" "$NODES" "$SHARED" \
        --mca orte_tmpdir_base "$(mktemp -d "$LOCAL/mpi.XXXXXX")" --mca odls_base_sigkill_timeout 0 "$LOCAL/rank" "$@"
}

bad_folders() {
    local job
    echo "a missing, unshared, full or read-only folder gives one message"
    read -ra job <<<"${JOBS[1]} --samples 100"
    RANKS_PER_NODE=2
    expect_exit 1 "^error: .*No such file" "${job[@]}" -o missing/run.h5
    mount -t tmpfs -o size=4m tmpfs "$LOCAL/small"
    SHARED=$LOCAL/small expect_exit 1 "^error: .*No space left" "${job[@]}" -o full.h5
    mount -o remount,ro "$LOCAL/small"
    SHARED=$LOCAL/small expect_exit 1 "^error: .*Read-only" "${job[@]}" -o full.h5 --resume
    cp -r "$LOCAL/small/." "$SHARED"
    expect_exit 0 "" "${job[@]}" -o full.h5 --resume
    expect_result full.h5 "${job[@]}"
    write_rank_script "unshare --mount sh -c 'mount -t tmpfs tmpfs $LOCAL/small && exec \"\$0\" \"\$@\"' $SEMIAMP"
    expect_exit 2 "^error: .*all nodes share" "${job[@]}" -o "$LOCAL/small/unshared.h5"
}

# Each rank notes what its node has received when it ends, and the root how large the panels are.
panels_once_a_node() {
    local job network=() panels=()
    echo "a node receives and holds the same with 1 rank as with 8"
    read -ra job <<<"tap --ensemble sk -n 2048 --beta 0.6 --theta 0.5 --save-iterates none"
    cat >"$LOCAL/counting" <<SCRIPT
#!/bin/sh
SEMIAMP_LOG=debug "$SEMIAMP" "\$@" || exit
awk -v node="\$(hostname)" '\$1 == "eth0:" { print node, \$2 }' /proc/net/dev >>"$LOCAL/received"
SCRIPT
    write_rank_script "sh $LOCAL/counting"
    for RANKS_PER_NODE in 1 8; do
        : >"$LOCAL/received"
        expect_exit 0 "" "${job[@]}" -o "panels-$RANKS_PER_NODE.h5"
        expect_result "panels-$RANKS_PER_NODE.h5" "${job[@]}"
        network+=("$(awk '$2 > most[$1] { sum += $2 - most[$1]; most[$1] = $2 } END { print sum }' "$LOCAL/received")")
        panels+=("$(sed -n 's/^each node holds \([0-9]*\) bytes.*/\1/p' "$LOCAL/run.log" | sort -n | tail -n 1)")
    done
    echo "bytes over the network: ${network[*]}; bytes of panels on a node: ${panels[*]}"
    # The panels alone are 9N² bytes for each of three nodes. More ranks add only their small sums and their start.
    ((network[0] > 27 * 2048 * 2048 && network[1] < network[0] * 11 / 10)) || fail "the traffic grows with the ranks"
    ((panels[0] > 0 && panels[0] == panels[1])) || fail "the panels grow with the ranks"
}

panels_once_a_node
write_rank_script "$SEMIAMP"
every_job
stop_and_resume
killed_runs "${RUNS:-5}"
sharded_sweep
bad_folders
# With process ids of its own, a job cannot tell whether another still runs, as on a real second node.
write_rank_script "unshare --pid --mount-proc --kill-child $SEMIAMP"
double_submission
grep -q "takes over" "$LOCAL/run.log" || fail "the dead job's silence was not waited for"
python3 "$root/tests/cluster/check.py" expected "$SHARED" "$SEMIAMP"
