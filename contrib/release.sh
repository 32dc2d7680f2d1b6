#!/bin/bash
# Makes the static file, the .deb and an OCI image for each CPU, and their checksums. It installs
# what is missing, and needs no network but for Debian's packages.
#
# usage: contrib/release.sh [CPU...]     (default: x86_64 aarch64)
# The files replace those in build-release/dist. Later runs reuse the builds beside that folder.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

name=cmemprof-attach
dist=$PWD/build-release/dist
# Debian's names for the CPUs, which are OCI's too.
declare -A architectures=([x86_64]=amd64 [aarch64]=arm64)
version=$(sed -n 's/^project(.* VERSION \([^ ]*\) .*/\1/p' CMakeLists.txt)
# cpack reads this too. With fixed times, one commit gives the same checksums each time.
: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH

# compile CPU BUILD STATIC. The two kinds differ only in their linking, so they share the objects.
compile() {
    local options=(--log-level=WARNING -DCMEMPROF_STATIC="$3")
    options+=(-DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD=." -DCMAKE_ASM_FLAGS="-ffile-prefix-map=$PWD=.")
    [[ $1 == "$(uname -m)" || -f $2/CMakeCache.txt ]] ||
        options+=(-DCMAKE_TOOLCHAIN_FILE="$PWD/contrib/cross/$1.cmake")
    cmake -S . -B "$2" "${options[@]}" >/dev/null
    cmake --build "$2" --parallel "$(nproc)" >/dev/null
}

# make_package BUILD
make_package() {
    rm -f "$1"/*.deb
    (cd "$1" && cpack >/dev/null)
    mv "$1"/*.deb "$dist"
}

# list_copyrights ROOT prints Debian's notices for the libraries that the static file holds.
list_copyrights() {
    local package
    for package in $(contrib/install-deps.sh --list libraries); do
        printf '==== %s\n\n' "$package"
        cat "$1/usr/share/doc/$package/copyright"
    done
}

# make_image ARCHITECTURE STATIC_FILE SCRATCH_FOLDER
make_image() {
    local root=$3/root layout=$3/layout image=$3/layout:$name:$version time
    local tar=(tar --create --sort=name --owner=0 --group=0 --numeric-owner
        --mtime="@$SOURCE_DATE_EPOCH")
    time=$(date --utc --date="@$SOURCE_DATE_EPOCH" +%FT%TZ)
    install -D "$2" "$root/usr/bin/$name"
    install -D -m 644 "$2.copyright" "$root/usr/share/doc/$name/copyright"
    install -d -m 1777 "$root/tmp"
    "${tar[@]}" --file "$3/layer.tar" -C "$root" tmp usr
    umoci init --layout "$layout"
    umoci new --image "$image"
    umoci raw add-layer --image "$image" --history.created "$time" "$3/layer.tar"
    umoci config --image "$image" --no-history --created "$time" --os linux --architecture "$1" \
        --config.entrypoint "/usr/bin/$name" --config.env PATH=/usr/bin --config.workingdir /tmp \
        --config.label "org.opencontainers.image.title=$name" \
        --config.label "org.opencontainers.image.version=$version"
    umoci gc --layout "$layout"
    "${tar[@]}" --mode=a+rX --file "$dist/${name}_${version}_$1.oci.tar" -C "$layout" \
        blobs index.json oci-layout
}

release() {
    local build=build-release/$1 architecture=${architectures[$1]}
    local sysroot='' scratch=$build/scratch static_file=$dist/${name}_${version}_$architecture
    echo "== $1"
    if [[ $1 == "$(uname -m)" ]]; then
        contrib/install-deps.sh build release
    else
        contrib/install-deps.sh build release cross
        sysroot=$(contrib/cross/sysroot.sh "$1" libraries)
    fi
    compile "$1" "$build" OFF
    make_package "$build"
    compile "$1" "$build" ON
    rm -rf "$scratch"
    cmake --install "$build" --strip --prefix "$scratch/installed" >/dev/null
    mv "$scratch/installed/bin/$name" "$static_file"
    list_copyrights "$sysroot" >"$static_file.copyright"
    make_image "$architecture" "$static_file" "$scratch"
}

(($# > 0)) || set -- x86_64 aarch64
for cpu; do
    if [[ -z $cpu || -z ${architectures[$cpu]:-} ]]; then
        echo "$0: unknown CPU '$cpu': choose from x86_64 and aarch64" >&2
        exit 2
    fi
done
rm -rf "$dist"
mkdir -p "$dist"
for cpu; do
    release "$cpu"
done
echo "== $dist"
cd "$dist"
sha256sum "$name"_* | tee SHA256SUMS
