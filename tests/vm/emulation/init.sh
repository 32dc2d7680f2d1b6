#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It builds a root on a tmpfs, and runs /job there. /shares lists the
# host's directories, as lines of "TAG OPTIONS MOUNT_POINT", and /host_tools the programs that the
# host runs for the guest. When the job ends, or a step here fails, the kernel panics, which ends qemu.
set -eu
/busybox mkdir -p /bin /dev /new
/busybox --install -s /bin
export PATH=/bin

for module in /modules/*; do
    # A module that needs a feature of the CPU may be absent: another then does its work.
    insmod "$module" || echo "did not load $module"
done

mount -t tmpfs -o mode=755 root /new
cd /new
mkdir dev etc proc root run sys tmp
for directory in bin sbin lib lib64; do
    ln -s "usr/$directory" "$directory"
done
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >etc/group

mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
echo +io +memory +pids >sys/fs/cgroup/cgroup.subtree_control
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mount -t ext4 -o nobarrier dev/vda tmp
chmod 1777 tmp
while read -r tag options directory; do
    mkdir -p ".$directory"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$options" "$tag" ".$directory"
done </shares
ip link set lo up

mkdir -p opt/host-tools
while read -r tool; do
    ln -s /on_host "opt/host-tools/$tool"
done </host_tools

read -r basetemp </basetemp
mkdir -p ".${basetemp%/*}"
cp /busybox /job /on_host /basetemp .
exec switch_root . /bin/sh /job
