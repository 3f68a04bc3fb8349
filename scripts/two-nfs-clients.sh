#!/bin/bash
# Runs a bash script in a QEMU guest with one kernel NFS server and two clients, a and b, that share no cache.
#
#     scripts/two-nfs-clients.sh BINARY SCRIPT OUTDIR
#
# The server exports /srv/export, which the clients mount at /mnt/a and /mnt/b. SCRIPT finds the program in
# $BINARY and on PATH, and the guest sees the host's /usr.
# Prints SCRIPT's output, copies the exported folder to OUTDIR, and exits with SCRIPT's status: 124 if it
# ran past DEADLINE (default 900 seconds), 125 if this tool failed. NFS_OPTIONS defaults to vers=4.2.
# Linux accepts but ignores local_lock on version 4; for locks that stay on one client, use vers=3,nolock.
# Needs Debian on x86-64 and Open MPI. Installs nothing: packages are unpacked in ~/.cache/two-nfs-clients.
# shellcheck disable=SC2317 # the guest's function is never called here
set -Eeuo pipefail
fail() { echo "two-nfs-clients: $*" >&2; exit 125; }
trap 'fail "failed at line $LINENO"' ERR
[[ $# == 3 && -f $1 && -x $1 && -f $2 ]] || fail "usage: two-nfs-clients BINARY SCRIPT OUTDIR"
name=$(basename "$1") options=${NFS_OPTIONS:-vers=4.2} deadline=${DEADLINE:-900}
[[ $deadline =~ ^[1-9][0-9]*$ ]] || fail "DEADLINE must be a number of seconds"
cache=~/.cache/two-nfs-clients
mkdir -p "$3" "$cache"
work=$(mktemp -d "$cache/run.XXXXXX") tree=$cache/tree
trap 'trap "" INT TERM PIPE; jobs -pr | xargs -r kill 2>/dev/null || true; wait; rm -rf "$work"' EXIT

unpack() (
    mkdir -p "$work"/tree/usr/{bin,sbin,lib}; cd "$work"; ln -s usr/{bin,sbin,lib} tree/
    kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}') || fail "run apt-get update"
    apt-get --simulate --no-install-recommends install qemu-system-x86 busybox-static kmod iproute2 e2fsprogs \
        nfs-kernel-server | awk '/^Inst/ {print $2}' | xargs apt-get -qq download "$kernel"
    for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C tree; done
    (exec -a depmod "$(PATH=tree/bin:$PATH command -v kmod)" -b tree "${kernel#linux-image-}")
    mv -T tree "$tree" || [[ -d $tree ]] # another run may have got there first
)

# This runs in the guest.
guest() {
    export PATH=/opt:/usr/bin:/usr/sbin:/tree/bin:/tree/sbin HOME=/root LD_LIBRARY_PATH=/tree/lib/x86_64-linux-gnu
    /busybox hostname guest; ip link set lo up
    mount /dev/vda /srv; mkdir -p /srv/export /var/lib/nfs/v4recovery
    mount -t nfsd nfsd /proc/fs/nfsd
    touch /var/lib/nfs/{etab,rmtab}
    echo '/srv/export 10.9.0.0/16(rw,no_root_squash,no_subtree_check,fsid=0,insecure)' >/etc/exports
    rpcbind; exportfs -r; rpc.mountd; rpc.nfsd --grace-time 10 4
    local client net=0 path=/
    [[ $options != *vers=3* ]] || path=/srv/export
    for client in a b; do # its own network namespace and host name make each a separate client
        net=$((net + 1))
        ip netns add "$client"
        ip link add "to-$client" up type veth peer name eth0 netns "$client"
        ip address add "10.9.$net.1/24" dev "to-$client"
        nsenter --net="/run/netns/$client" unshare --uts /busybox sh -ec "hostname node-$client
            ip link set lo up; ip link set eth0 up; ip address add 10.9.$net.2/24 dev eth0
            mount -t nfs -o '$options,addr=10.9.$net.1,clientaddr=10.9.$net.2' 10.9.$net.1:$path /mnt/$client"
    done
    unset LD_LIBRARY_PATH
    export BINARY=/opt/$name OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OPENBLAS_NUM_THREADS=1 \
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_plm=isolated \
        OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_coll=basic,libnbc,tuned,self OMPI_MCA_osc=pt2pt \
        OMPI_MCA_ess_singleton_isolated=1 HWLOC_PLUGINS_PATH=/none
    local status=0
    env -C /tmp timeout -k 10 "$deadline" bash /script </dev/null >>/host/output 2>&1 || status=$?
    cp -R /srv/export /host/
    echo "$status" >/host/status
}

[[ -d $tree ]] || unpack
export PATH=$tree/bin:$tree/sbin:$PATH:/usr/sbin LD_LIBRARY_PATH=$tree/lib/x86_64-linux-gnu
root=$work/root
mkdir -p "$root"/{dev,etc,host,mnt/{a,b},modules,opt,proc,root,run/rpcbind,srv,sys,tmp,tree,usr,var} "$work/host"
ln -s usr/{bin,sbin,lib,lib64} "$root/"; ln -s /run "$root/var/"
cp "$(command -v busybox)" "$root/"; cp "$1" "$root/opt/"; cp "$2" "$root/script"
for file in {,"$tree"}/etc/{alternatives,ld.so.cache,netconfig,openmpi,protocols,services}; do
    [[ ! -e $file ]] || cp -a "$file" "$root/etc/"
done
printf '%s\n' root:x:0:0::/root:/bin/bash _rpc:x:100:65534::/run/rpcbind:/bin/false >"$root/etc/passwd"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
(exec -a modprobe kmod -C /dev/null -d "$tree" -S "$(ls "$tree/lib/modules")" --show-depends -a \
    virtio_pci virtio_blk 9pnet_virtio 9p crc32c ext4 veth nfsd nfsv3 nfsv4) |
    awk '/^insmod/ && !seen[$2]++ {print $2}' | tee "$root/order" | xargs cp -t "$root/modules"
{ declare -p name options deadline; declare -f guest; echo guest; } >"$root/guest"
install /dev/stdin "$root/init" <<'INIT'
#!/busybox sh
/busybox mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm /dev/pts; mount -t tmpfs shm /dev/shm; mount -t devpts pts /dev/pts; ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
for module in $(cat /order); do insmod "/modules/${module##*/}"; done
for tag in usr tree; do mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose $tag /$tag; done
mount -t 9p -o trans=virtio,msize=512000 host /host && /bin/bash -e /guest
poweroff -nf
INIT
(cd "$root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initrd"
truncate -s 8G "$work/disk"; mkfs.ext4 -q "$work/disk"

touch "$work/host/output"
QEMU_MODULE_DIR=$LD_LIBRARY_PATH/qemu timeout -k 10 $((deadline + 300)) qemu-system-x86_64 -nodefaults -no-reboot \
    -L "$tree/usr/share/qemu" -L "$tree/usr/share/seabios" -accel tcg,thread=multi -cpu Nehalem -smp 2 -m 2048 \
    -nic none -display none -serial "file:$work/console" -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$tree"/boot/vmlinuz-* -initrd "$work/initrd" -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
    -virtfs local,path=/usr,mount_tag=usr,security_model=none,readonly=on \
    -virtfs "local,path=$tree,mount_tag=tree,security_model=none,readonly=on" \
    -virtfs "local,path=$work/host,mount_tag=host,security_model=none" &
tail -n +1 -f --pid=$! "$work/host/output" &
wait
[[ -s $work/host/status ]] || fail "the guest failed or hung. Its console:"$'\n'"$(tail -n 20 "$work/console")"
cp -R "$work/host/export/." "$3"
exit "$(<"$work/host/status")"
