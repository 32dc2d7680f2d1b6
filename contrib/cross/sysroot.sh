#!/bin/bash
# Unpacks Debian packages of another CPU, with their dependencies, into build-sysroot/CPU, and prints
# that path. Nothing is installed on the host, so this needs no privilege.
#
# usage: contrib/cross/sysroot.sh CPU GROUP...     (CPU: aarch64 or x86_64)
# The groups are those of contrib/install-deps.sh. Later runs add to the same folder.
set -euo pipefail
cd "$(dirname "$0")/../.."

case ${1:-} in
aarch64) architecture=arm64 ;;
x86_64) architecture=amd64 ;;
*)
    echo "$0: unknown CPU '${1:-}': choose aarch64 or x86_64" >&2
    exit 2
    ;;
esac
root=$PWD/build-sysroot/$1
state=$root.apt
shift
packages=$(contrib/install-deps.sh --list "$@")

apt_get() {
    # The user _apt could not write to $state.
    apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User=root -o Dir::Cache="$state" -o Dir::State="$state" \
        -o Dir::State::status="$state/status" "$@" >&2
}

# dpkg-shlibdeps looks for these in the DEBIAN folder above a library that dpkg has not installed.
keep_library_versions() {
    rm -rf "$state/control"
    dpkg-deb --control "$1" "$state/control"
    for file in shlibs symbols; do
        [[ ! -f $state/control/$file ]] || cat "$state/control/$file" >>"$root/DEBIAN/$file"
    done
}

unpack() {
    mkdir -p "$state"/{lists,archives}/partial "$root"/{DEBIAN,usr/{bin,sbin,lib,lib64}}
    for directory in bin sbin lib lib64; do
        ln -sfn "usr/$directory" "$root/$directory"
    done
    apt_get update
    apt_get clean
    apt_get install --yes --download-only --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -xC "$root" --keep-directory-symlink
        keep_library_versions "$package"
        # With this entry, apt takes the package as installed, and does not fetch it again.
        printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$package")" >>"$state/status"
    done
    apt_get clean
    # The linker would follow an absolute link out of the sysroot.
    find "$root"/usr/lib{,64} -type l \( -lname '/lib/*' -o -lname '/usr/lib/*' \) | while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
}

mkdir -p "$state"
exec {lock}>"$state/sysroot.lock"
flock "$lock"
touch "$state/status"
missing=()
for package in $packages; do
    grep -qxF "Package: $package" "$state/status" || missing+=("$package")
done
((${#missing[@]} == 0)) || unpack "${missing[@]}"
echo "$root"
