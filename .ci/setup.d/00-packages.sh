# shellcheck shell=bash
# Installs the Debian packages that are named and missing. Later steps call it too.
need_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Where the steps keep what they install from outside Debian.
ci_cache=${XDG_CACHE_HOME:-$HOME/.cache}/kvbridge

# need_conda FOLDER [OPTION...] PACKAGE...: installs from conda-forge into a folder of $ci_cache, unless that is done.
need_conda() {
    local prefix=$ci_cache/$1 client
    shift
    [[ ! -f $prefix/.complete ]] || return 0
    client=$(command -v micromamba || command -v mamba || command -v conda) ||
        { echo "install micromamba, mamba or conda: CI needs $* from conda-forge" >&2; exit 1; }
    rm -rf "$prefix"
    "$client" create -q -y -p "$prefix" --override-channels -c conda-forge "$@"
    touch "$prefix/.complete"
}

command -v mvn >/dev/null || need_packages maven
need_packages ca-certificates gcc git libc6-dev procps python3 util-linux
