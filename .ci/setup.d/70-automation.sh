# shellcheck shell=bash disable=SC2154
# The linters of the workflows, the Kubernetes Jobs and their scripts.
need_packages shellcheck yamllint

if ! command -v actionlint >/dev/null || ! command -v zizmor >/dev/null; then
    need_conda actionlint-1.7.12-zizmor-1.23.1 actionlint=1.7.12 zizmor=1.23.1
    export PATH=$PATH:$ci_cache/actionlint-1.7.12-zizmor-1.23.1/bin
fi
