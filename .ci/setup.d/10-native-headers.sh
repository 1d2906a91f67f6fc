# shellcheck shell=bash
# The vendors' headers, for the layout probe and the test doubles, and Level Zero's loader and validation layer.
need_packages libibverbs-dev libze-dev libze1

if [[ -z ${KVBRIDGE_CUDA_INCLUDE:-} ]]; then
    cuda_headers=${XDG_CACHE_HOME:-$HOME/.cache}/kvbridge/cuda-13.2.75
    export KVBRIDGE_CUDA_INCLUDE=$cuda_headers/targets/x86_64-linux/include
    if [[ ! -f $KVBRIDGE_CUDA_INCLUDE/cuda.h ]]; then
        command -v micromamba >/dev/null || { echo "install micromamba, or set KVBRIDGE_CUDA_INCLUDE to the folder of cuda.h" >&2; exit 1; }
        micromamba create -q -y --no-deps -p "$cuda_headers" -c conda-forge cuda-cudart-dev_linux-64=13.2.75
    fi
fi
