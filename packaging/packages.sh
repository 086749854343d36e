#!/usr/bin/env bash
# The Debian 12 packages that the project needs, and how to get them. The scripts beside this one source it.
# shellcheck disable=SC2034 # The lists are used by those scripts.

build_packages=(
    g++ cmake ninja-build ccache mold pkg-config
    qt6-base-dev qt6-qpa-plugins libqcustomplot-dev libgl-dev fonts-dejavu-core
    libboost1.81-dev libbz2-dev libcli11-dev libdeflate-dev libeigen3-dev libfmt-dev libhdf5-dev
    libhwy-dev liblz4-dev liblzma-dev libmpack-dev libprotozero-dev libssl-dev libzstd-dev nlohmann-json3-dev
    zlib1g-dev
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_missing() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not a Debian system. Going on in the hope that it has the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        echo "Installing: ${missing[*]}"
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
    fi
}

# build ROOT [TARGET...]
build() {
    local root=$1
    shift
    if [[ ! -f $root/build/build.ninja ]]; then
        cmake -S "$root" --preset default
    fi
    cmake --build "$root/build" -- "$@"
}

# python_folder ROOT NAME: where the Python for packaging/requirements/NAME.txt lives.
python_folder() {
    local digest
    digest=$(sha256sum <"$1/packaging/requirements/$2.txt")
    echo "${XDG_CACHE_HOME:-$HOME/.cache}/checkpoint-browser/python-$2-${digest:0:12}"
}

# prepare_python ROOT NAME [BASE]: with a BASE that is prepared, it sees that one's packages and installs only the rest.
prepare_python() {
    local folder
    folder=$(python_folder "$@")
    if [[ ! -f $folder/complete ]]; then
        echo "Installing in $folder: $(xargs <"$1/packaging/requirements/$2.txt")"
        /usr/bin/python3 -m venv --clear "$folder"
    fi
    if (($# > 2)); then
        echo "$(python_folder "$1" "$3")"/lib/*/site-packages >"$(echo "$folder"/lib/*/site-packages)/base.pth"
    fi
    if [[ ! -f $folder/complete ]]; then
        "$folder/bin/pip" install --quiet --no-compile --requirement "$1/packaging/requirements/$2.txt"
        touch "$folder/complete"
    fi
}
