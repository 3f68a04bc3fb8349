#!/bin/bash
# Runs a command under Open MPI on several virtual nodes of this machine. Needs root, iproute2 and bindfs.
#
#     scripts/virtual-cluster.sh NODES FOLDER COMMAND...
#
# Each node has its own network namespace and host name, so ranks talk over TCP. Each also sees FOLDER
# (the working directory) through a mount of its own, so it has its own caches, and `flock` excludes
# only its own ranks, as on Lustre with `localflock`. PLAIN=1 shares FOLDER directly instead.
# RANKS_PER_NODE defaults to 1.
set -euo pipefail
nodes=$1 folder=$(realpath "$2") name=vc$$
shift 2
scratch=$(mktemp -d)

clean_up() {
    trap '' INT TERM PIPE
    for ((i = 1; i <= nodes; i++)); do
        umount -l "$scratch/view$i" 2>/dev/null || true
        ip netns delete "$name-$i" 2>/dev/null || true
    done
    ip netns delete "$name"
    rm -f "$scratch/enter"
    rmdir "$scratch"/view* "$scratch"
}
trap clean_up EXIT

ip netns add "$name"
ip -n "$name" link set lo up
ip -n "$name" link add switch type bridge
ip -n "$name" address add 10.77.0.254/24 dev switch
ip -n "$name" link set switch up
hosts=()
for ((i = 1; i <= nodes; i++)); do
    ip netns add "$name-$i"
    ip -n "$name" link add "port$i" type veth peer name eth0 netns "$name-$i"
    ip -n "$name" link set "port$i" master switch up
    ip -n "$name-$i" address add "10.77.0.$i/24" dev eth0
    ip -n "$name-$i" link set lo up
    ip -n "$name-$i" link set eth0 up
    mkdir "$scratch/view$i"
    if [[ -n ${PLAIN:-} ]]; then mount --bind "$folder" "$scratch/view$i"; else bindfs "$folder" "$scratch/view$i"; fi
    hosts+=("10.77.0.$i:${RANKS_PER_NODE:-1}")
done

# mpirun calls this in place of ssh.
cat >"$scratch/enter" <<SCRIPT
#!/bin/bash
i=\${1##*.}
shift
exec ip netns exec $name-\$i unshare --uts --mount bash -c "hostname node\$i; mount --bind $scratch/view\$i '$folder'; \$*"
SCRIPT
chmod +x "$scratch/enter"

OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ip netns exec "$name" mpirun \
    --host "$(IFS=,; echo "${hosts[*]}")" --wdir "$folder" --bind-to none -x PATH \
    --mca plm_rsh_agent "$scratch/enter" --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc \
    --mca pml ob1 --mca btl self,vader,tcp --mca mpi_yield_when_idle 1 "$@"
