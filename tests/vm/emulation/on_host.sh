#!/busybox sh
# shellcheck shell=bash
# Stands in the guest for the tool that it is linked as, and has host_tools.py run that on the host.
# The tool gets no input, and a copy of each folder of pytest's that the arguments or the working
# directory name. The files that it writes there come back.
set -eu
read -r basetemp </basetemp
exec 3>/run/on_host.lock
/usr/bin/flock 3

printf '%s\0' "$PWD" "${0##*/}" "$@" >/exchange/command
printf '%s\n' "$PWD" "$@" | /busybox grep -o "${basetemp#/}/[^/]*" >/run/folders || true
# shellcheck disable=SC2046 # pytest makes the names of letters, digits and underscores.
[ ! -s /run/folders ] || /busybox tar -C / -cf /exchange/before.tar $(/busybox sort -u /run/folders)

set -- /dev/vport*p1
exec 4<>"$1"
echo '{"run_tool": true}' >&4
read -r answer <&4
exec 4>&-

[ ! -e /exchange/after.tar ] || /busybox tar -C / -xmf /exchange/after.tar
[ ! -s /exchange/stdout ] || /busybox cat /exchange/stdout
[ ! -s /exchange/stderr ] || /busybox cat /exchange/stderr >&2
exit "${answer//[!0-9]/}"
