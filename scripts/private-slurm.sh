# shellcheck shell=bash
# A private one-node Slurm on loopback, which touches no cluster that the machine belongs to.
# Source this file, call `start_slurm FOLDER`, and call `stop_slurm` at the end.

PATH=$PATH:/usr/sbin
daemons=()

# wait_until DESCRIPTION COMMAND...
wait_until() {
    local deadline=$((SECONDS + 240))
    until "${@:2}"; do
        ((SECONDS < deadline)) || { echo "waited in vain until $1" >&2 && return 1; }
        sleep 0.2
    done
}

# Slurm's daemons listen on the address of the machine's name. Empty unless that is on loopback.
loopback_address() {
    python3 -c 'import socket; print(socket.gethostbyname(socket.gethostname()))' 2>/dev/null | grep '^127\.' || true
}

# free_ports ADDRESS
free_ports() {
    python3 -c '
import socket, sys
sockets = [socket.create_server((sys.argv[1], 0)) for _ in range(2)]
print(*(one.getsockname()[1] for one in sockets))' "$1"
}

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }

start_slurm() {
    local folder=$1 host address ports
    host=$(uname -n) address=$(loopback_address)
    read -ra ports <<<"$(free_ports "${address:?the name of this machine must resolve to 127.x.x.x}")"
    # A surrounding job or a site's defaults would leak into ours.
    unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"
    export SLURM_CONF=$folder/slurm.conf
    mkdir -p "$folder/state" "$folder/spool"
    cat >"$SLURM_CONF" <<CONF
ClusterName=private
SlurmctldHost=${host%%.*}($address)
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
KillWait=5
NodeName=${host%%.*} NodeAddr=$address CPUs=4
PartitionName=private Nodes=ALL Default=YES
CONF
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
        --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed" &>"$folder/munged.log" &
    daemons+=($!)
    wait_until "MUNGE listens" test -S "$folder/munge.socket"
    slurmctld -D -c &>"$folder/slurmctld.log" &
    daemons+=($!)
    slurmd -D &>"$folder/slurmd.log" &
    daemons+=($!)
    wait_until "the node is up" node_is_idle
}

stop_slurm() {
    ((${#daemons[@]})) || return 0
    if ((${#daemons[@]} == 3)) && scancel --partition=private; then
        wait_until "the jobs have ended" queue_is_empty || true
    fi
    kill "${daemons[@]}" 2>/dev/null || true
    wait "${daemons[@]}" || true
}
