# shellcheck shell=bash
# What `make test-cluster` and `make test-nfs` run on several nodes. The script that sources this sets
#
#     SHARED              the shared folder, as its server sees it
#     LOCAL               a folder of its own
#     SAMPLES             how many samples keep a job busy for a few seconds
#     POLL                the seconds between two looks at a running job
#     RANKS_PER_NODE_MOST and NODES
#     on_cluster ARGS...  which runs $LOCAL/rank on RANKS_PER_NODE ranks of each node, in the shared folder
#
# Each result NAME is listed in $SHARED/expected with its job, for check.py to compare with a serial run.

JOBS=(
    "tap --ensemble sk -n 101 --beta 0.6 --theta 0.5"
    "tap --ensemble sine -n 1000 --beta 2 --theta 2"
    "local-law --ensemble hopfield -n 90 --lambda 9 --save-matrix"
    "amp --ensemble hadamard -n 4096 --nonlinearity 3*tanh(x+0.5) --iterations 4"
    "overlap --model linear --method amp -n 60 --alpha 2 --iterations 20 --save-instance"
)

fail() {
    echo "FAILED: $*" >&2
    tail -n 20 "$LOCAL"/*.log >&2
    exit 1
}

# The program, with each rank's process id noted so that it can be killed.
write_rank_script() {
    printf '#!/bin/sh\necho $$ >>"%s/ranks"\nexec %s "$@" --threads 1\n' "$LOCAL" "$1" >"$LOCAL/rank"
    chmod +x "$LOCAL/rank"
}

# expect_exit CODE TEXT ARGS...: the run ends so, and says the text exactly once.
expect_exit() {
    local status=0
    on_cluster "${@:3}" &>"$LOCAL/run.log" || status=$?
    ((status == $1)) || fail "exit code $status, and not $1, from ${*:3}"
    [[ -z $2 || $(grep -c -- "$2" "$LOCAL/run.log") == 1 ]] || fail "\`$2\` is not said once by ${*:3}"
}

expect_result() { echo "$*" >>"$SHARED/expected"; }

# An ended process that nobody has waited for still has its entry.
is_running() { [[ $(cut -d ' ' -f 3 "/proc/$1/stat" 2>/dev/null) == [RSDT] ]]; }

journal_bytes() { { find "$SHARED" -name 'journal-*' -exec cat {} + 2>/dev/null || true; } | wc -c; }

# start ARGS...: returns once the run has stored something, with its launcher in $launcher and its ranks in $ranks.
start() {
    local before
    before=$(journal_bytes)
    : >"$LOCAL/ranks"
    on_cluster "$@" &>"$LOCAL/started.log" &
    launcher=$!
    while is_running "$launcher" && (($(journal_bytes) <= before)); do sleep "$POLL"; done
    mapfile -t ranks <"$LOCAL/ranks"
}

wait_for_ranks() {
    local rank
    for rank in "${ranks[@]}"; do
        while is_running "$rank"; do sleep "$POLL"; done
    done
}

# interrupt ARGS...: at a random moment, kills one rank or all, or asks one to stop.
interruptions=0
interrupt() {
    local status=0
    start "$@"
    sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
    case $((RANDOM % 4)) in
    0) kill -USR1 "${ranks[RANDOM % ${#ranks[@]}]}" ;;
    1) kill -KILL "${ranks[@]}" ;;
    *) kill -KILL "${ranks[RANDOM % ${#ranks[@]}]}" ;;
    esac 2>/dev/null || true
    wait "$launcher" || status=$?
    wait_for_ranks
    ! grep '^error:' "$LOCAL/started.log" || fail "an error from $*"
    ((status == 0)) || interruptions=$((interruptions + 1))
}

# Chooses the ranks of a node and a group size, which need not divide anything.
shuffle() {
    RANKS_PER_NODE=$((1 + RANDOM % RANKS_PER_NODE_MOST))
    group_size=$((RANDOM % 2 ? 1 : 1 + RANDOM % (NODES * RANKS_PER_NODE)))
}

every_job() {
    local number job
    RANKS_PER_NODE=1
    for number in "${!JOBS[@]}"; do
        read -ra job <<<"${JOBS[number]}"
        echo "${job[*]}: one sample on all nodes, and a sample on each"
        expect_exit 0 "" "${job[@]}" -o "one-$number.h5"
        expect_result "one-$number.h5" "${job[@]}"
        expect_exit 0 "" "${job[@]}" --samples 16 --group-size 1 -o "many-$number.h5"
        expect_result "many-$number.h5" "${job[@]}" --samples 16
    done
}

# A stop removes the work folder. The nodes then look for it in vain, just before one of them makes it again.
stop_and_resume() {
    local job
    echo "a run on all nodes is stopped and resumed"
    read -ra job <<<"${JOBS[2]} --samples 3"
    RANKS_PER_NODE=1
    expect_exit 75 "" "${job[@]}" --group-size "$NODES" -o stopped.h5 --max-time 0
    expect_exit 0 "resuming with 1 of 3" "${job[@]}" --group-size "$NODES" -o stopped.h5 --resume
    expect_result stopped.h5 "${job[@]}"

    echo "a sample goes on from checkpoints that other ranks on other nodes have written, and is then extended"
    read -ra job <<<"${JOBS[0]}"
    for RANKS_PER_NODE in "$RANKS_PER_NODE_MOST" 1 "$RANKS_PER_NODE_MOST"; do
        expect_exit 75 "saved a checkpoint" "${job[@]}" -o stepped.h5 --resume --checkpoint-every 0 --max-time 0
        ! grep 'starts again' "$LOCAL/run.log" || fail "a checkpoint was of no use"
    done
    RANKS_PER_NODE=1
    expect_exit 0 "goes on from its checkpoint" "${job[@]}" -o stepped.h5 --resume --checkpoint-every 0
    expect_exit 0 "resuming with 1 of 5" "${job[@]}" -o stepped.h5 --resume --samples 5
    expect_result stepped.h5 "${job[@]}" --samples 5
}

# killed_runs COUNT
killed_runs() {
    local run job round
    for ((run = 0; run < $1; run++)); do
        read -ra job <<<"${JOBS[run % ${#JOBS[@]}]} --samples $SAMPLES"
        for ((round = RANDOM % 2; round < 2; round++)); do
            shuffle
            interrupt "${job[@]}" --group-size "$group_size" -o "killed-$run.h5" --resume
        done
        shuffle
        expect_exit 0 "" "${job[@]}" --group-size "$group_size" -o "killed-$run.h5" --resume
        [[ ! -e $SHARED/killed-$run.h5.partial ]] || fail "run $run left its work folder"
        expect_result "killed-$run.h5" "${job[@]}"
        echo "run $run has ended on $RANKS_PER_NODE × $NODES ranks in groups of $group_size; $interruptions interruptions so far"
    done
    ((interruptions > 0)) || fail "no run was interrupted"
}

sharded_sweep() {
    local shard shards=()
    echo "a sweep: one shard is killed, and then three run at once"
    printf '%s\n' 'command = "tap"' 'ensemble = "sk"' 'theta = 1' "samples = $((SAMPLES / 4))" \
        '[sweep]' 'beta = [0.3, 0.5, 0.7]' 'n = [40, 70, 100]' >"$SHARED/study.toml"
    RANKS_PER_NODE=1
    interrupt sweep study.toml -o grid --shard 0/3
    for shard in 0 1 2; do
        on_cluster sweep study.toml -o grid --shard "$shard/3" --resume &>"$LOCAL/shard-$shard.log" &
        shards+=($!)
    done
    for shard in "${shards[@]}"; do wait "$shard" || fail "a shard has failed"; done
    expect_result grid sweep study.toml
}

double_submission() {
    local job
    echo "a second job on the same output is refused, and the first goes on"
    job=(tap --ensemble sk -n 500 --beta 0.6 --theta 0.5 --samples 20000 --save-iterates last)
    RANKS_PER_NODE=1
    start "${job[@]}" -o twice.h5
    expect_exit 2 "another job" "${job[@]}" -o twice.h5 --force
    is_running "$launcher" || fail "the first job has ended"
    kill -KILL "${ranks[@]}"
    wait "$launcher" || true
    wait_for_ranks
    expect_exit 75 "resuming with" "${job[@]}" -o twice.h5 --resume --max-time 0
}
