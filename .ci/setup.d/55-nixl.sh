# shellcheck shell=bash disable=SC2154
# NIXL's own wheels, the oldest that is supported and the newest. They ask for PyTorch, which host memory does not need.
need_packages python3-venv

export KVBRIDGE_NIXL_OLDEST=$ci_cache/nixl-1.4.1 KVBRIDGE_NIXL_NEWEST=$ci_cache/nixl-1.5.2
for environment in "$KVBRIDGE_NIXL_OLDEST" "$KVBRIDGE_NIXL_NEWEST"; do
    if [[ ! -f $environment/.complete ]]; then
        python3 -m venv --clear "$environment"
        "$environment/bin/python" -m pip install -q --no-deps "nixl-cu12==${environment##*-}" 'numpy>=2,<3'
        touch "$environment/.complete"
    fi
done
