# shellcheck shell=bash disable=SC2154
# The vendors' headers, for the layout probe and the test doubles, and Level Zero's loader and validation layer.
need_packages libibverbs-dev libze-dev libze1
# The layout probe checks the bindings for Arm too.
[[ $(uname -m) == aarch64 ]] || need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross

if [[ -z ${KVBRIDGE_CUDA_INCLUDE:-} ]]; then
    need_conda cuda-13.2.75 --no-deps cuda-cudart-dev_linux-64=13.2.75
    export KVBRIDGE_CUDA_INCLUDE=$ci_cache/cuda-13.2.75/targets/x86_64-linux/include
fi
