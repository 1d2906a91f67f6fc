# shellcheck shell=bash disable=SC2154
# promtool, from Debian's package. The package is only unpacked, because installing it would start a server.
if ! command -v promtool >/dev/null; then
    if [[ ! -x $ci_cache/promtool/usr/bin/promtool ]]; then
        mkdir -p "$ci_cache/promtool"
        (
            cd "$ci_cache/promtool" || exit
            if ((EUID == 0)); then apt-get update -qq; else sudo apt-get update -qq; fi
            # Later releases of Debian have a package for it alone.
            apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
            dpkg-deb -x ./*.deb .
            rm ./*.deb
        )
    fi
    export PATH=$PATH:$ci_cache/promtool/usr/bin
fi
