# shellcheck shell=bash
# The linters of the workflows, the Kubernetes Jobs and their scripts.
need_packages shellcheck yamllint

workflow_linters=${XDG_CACHE_HOME:-$HOME/.cache}/kvbridge/actionlint-1.7.12-zizmor-1.23.1
export PATH=$PATH:$workflow_linters/bin
if ! command -v actionlint >/dev/null || ! command -v zizmor >/dev/null; then
    command -v micromamba >/dev/null || { echo "install micromamba, or put actionlint and zizmor on the PATH" >&2; exit 1; }
    micromamba create -q -y -p "$workflow_linters" -c conda-forge actionlint=1.7.12 zizmor=1.23.1
fi
