#!/usr/bin/env bash
# Submits every script in jobs/ to a private Slurm, at small sizes, and checks what they leave.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=private-slurm.sh
source "$root/scripts/private-slurm.sh"

# Root can give this script a machine name of its own, which is on loopback.
if [[ -z $(loopback_address) && $(uname -n) != localhost ]] && ((EUID == 0)); then
    # shellcheck disable=SC2016 # The inner shell expands it.
    exec unshare --uts bash -c 'hostname localhost && exec "$0"' "$0"
fi

export SEMIAMP=${SEMIAMP:-$root/target/release/semiamp}
# The node declares four processors, whatever the machine has.
export OMPI_MCA_mpi_yield_when_idle=1
folder=$(mktemp -d)
export RESULTS=$folder/results

finish() {
    local status=$?
    stop_slurm
    ((status == 0)) || tail -n 30 "$folder"/*.out "$folder"/*.log >&2 || true
    rm -rf "$folder"
}
trap finish EXIT
cd "$folder"
ln -s "$root/jobs" "$root/examples" .
start_slurm "$folder"

# submit [SBATCH FLAGS] jobs/SCRIPT [ARGUMENTS]; prints the job's number.
submit() {
    printf '%s\n' "$@" | grep '^jobs/' >>submitted
    sbatch --parsable --nodes=1 --ntasks-per-node=2 --cpus-per-task=1 "$@"
}

# job_has JOB FIELD=VALUE, in every task of an array.
job_has() {
    local tasks
    tasks=$(scontrol --oneliner show job "$1") && ! grep -qv " $2 " <<<"$tasks"
}

expect_exit() {
    wait_until "job $1 ends" queue_is_empty
    job_has "$1" "ExitCode=$2:0" || { scontrol show job "$1" >&2 && return 1; }
}

check() { python3 "$root/tests/cluster/check.py" "$@"; }

is_requeued() { job_has "$1" "Restarts=$2" && job_has "$1" JobState=PENDING; }
step_is_gone() { [[ -z $(find spool -name "*$1.[0-9]") ]]; }

# stop_and_release JOB RESTARTS: signals a job of requeue.sbatch, and lets it start again at once.
stop_and_release() {
    scancel --signal=USR1 "$1"
    wait_until "the job is queued again" is_requeued "$@"
    check status "${SEMIAMP_OUTPUT:-$RESULTS/requeue-$1.h5}" interrupted
    # Slurm would hold it for two minutes, of which the last step needs a few seconds to go.
    wait_until "the step has gone" step_is_gone "$1"
    scontrol update JobId="$1" StartTime=now
}

dense=(tap --ensemble sk -n 600 --beta 1.2 --theta 1.5)

echo "run.sbatch: two ranks of two threads give the numbers of one rank"
job=$(submit --cpus-per-task=2 jobs/run.sbatch "${dense[@]}")
"$SEMIAMP" "${dense[@]}" -o alone.h5 &>alone.log
expect_exit "$job" 0
check same "$RESULTS/run-$job.h5" alone.h5
check ranks "$RESULTS/run-$job.h5" 2

echo "run.sbatch: a launch in which MPI sees one rank is refused"
job=$(SLURM_MPI_TYPE=none submit jobs/run.sbatch "${dense[@]}")
expect_exit "$job" 2
grep -q 'srun --mpi=pmix' "slurm-$job.out"

echo "sweep.sbatch and summary.sbatch: three shards give the summary of one process"
cat >study.toml <<'TOML'
command = "tap"
ensemble = "sine"
theta = 2
samples = 3
[sweep]
beta = [2, 3, 4]
n = [500, 1000]
TOML
array=$(submit --array=1-3 jobs/sweep.sbatch study.toml)
job=$(submit --ntasks-per-node=1 --dependency="afterany:$array" jobs/summary.sbatch study.toml)
"$SEMIAMP" sweep study.toml -o alone &>>alone.log
expect_exit "$array" 0
expect_exit "$job" 0
check same "$RESULTS/study/summary.h5" alone/summary.h5
test -s "$RESULTS/study/summary.svg"

echo "requeue.sbatch: a signalled job queues itself again, and ends with the unbroken run's numbers"
many=("${dense[@]}" --samples 600 --save-iterates last)
job=$(submit jobs/requeue.sbatch "${many[@]}")
has_begun() { [[ -n $(find "$RESULTS" -path "*-$job.h5.partial/*" -name 'journal-*') ]]; }
wait_until "a sample is stored" has_begun
stop_and_release "$job" 1
expect_exit "$job" 0
"$SEMIAMP" "${many[@]}" -o unbroken.h5 &>>alone.log
check same "$RESULTS/requeue-$job.h5" unbroken.h5

echo "requeue.sbatch: the line that --dry-run prints finishes one sample across three stops"
long=(tap --ensemble sk -n 6144 --beta 1.2 --theta 1.5)
line=$("$SEMIAMP" "${long[@]}" --dry-run --nodes 1 --cores-per-node 2 --threads 1 -o long.h5 | tail -n 1)
job=$(bash -c "$line" | grep -o '[0-9]*$')
is_computing() { [[ -n $(find long.h5.partial -name data.h5 2>/dev/null) ]]; }
for restarts in 1 2 3; do
    wait_until "the sample is running" is_computing
    sleep 0.2
    SEMIAMP_OUTPUT=long.h5 stop_and_release "$job" "$restarts"
done
expect_exit "$job" 0
(($(grep -c 'sample 0 goes on from its checkpoint' "slurm-$job.out") == 3))
"$SEMIAMP" "${long[@]}" -o long-unbroken.h5 &>>alone.log
check same long.h5 long-unbroken.h5

echo "run.sbatch: the job ends when one rank is killed"
# shellcheck disable=SC2016 # The ranks' shell expands it.
printf '#!/bin/sh\necho $$ >"%s/rank-$SLURM_PROCID"\nexec "%s" "$@"\n' "$folder" "$SEMIAMP" >noting
chmod +x noting
job=$(SEMIAMP=$folder/noting submit jobs/run.sbatch "${dense[@]}" --samples 1000000 --save-iterates none)
wait_until "a sample is stored" has_begun
kill -KILL "$(<rank-1)"
wait_until "job $job ends" queue_is_empty
job_has "$job" JobState=FAILED

echo "srun: an exit code of 75 survives the TERM that ranks get when they are slower to end than the first"
status=0
# shellcheck disable=SC2016 # The ranks' shell expands it.
SLURM_KILL_BAD_EXIT=1 srun --ntasks=2 sh -c 'trap "" TERM; sleep $((1 + 2 * SLURM_PROCID)); exit 75' 2>>alone.log || status=$?
((status == 75))

echo "srun --pty: a command in its shell runs alone, and a step started from there has all its ranks"
python3 - <<'PYTHON'
import os, pty, re, time
child, terminal = pty.fork()
if child == 0:
    os.execvp("bash", ["bash", "-c", "source jobs/site.sh; srun --ntasks=2 --pty bash --norc"])
os.write(terminal, b'"$SEMIAMP" info; srun --overlap --ntasks=2 "$SEMIAMP" info </dev/null; exit\n')
os.set_blocking(terminal, False)
shown, deadline = b"", time.time() + 60
while len(ranks := re.findall(rb"ranks +(\d)", shown)) < 2 and time.time() < deadline:
    time.sleep(0.1)
    try:
        shown += os.read(terminal, 4096)
    except OSError:
        pass
assert ranks == [b"1", b"2"], shown.decode()
PYTHON
wait_until "the shell has ended" queue_is_empty

echo "scaling.sbatch: one and two ranks are timed and drawn"
job=$(submit jobs/scaling.sbatch "${dense[@]}")
expect_exit "$job" 0
check ranks "$RESULTS/scaling-$job/ranks-1.h5" 1
check ranks "$RESULTS/scaling-$job/ranks-2.h5" 2
test -s "$RESULTS/scaling-$job/scaling.svg"

diff <(sort -u submitted) <(printf '%s\n' jobs/*.sbatch | sort)
echo "Every script in jobs/ works."
