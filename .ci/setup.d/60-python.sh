# shellcheck shell=bash disable=SC2154
# The tools that check the Python package, in an environment of their own.
need_packages python3-venv

export KVBRIDGE_PYTHON_TOOLS=$ci_cache/python-tools
if ! cmp -s python/requirements-dev.txt "$KVBRIDGE_PYTHON_TOOLS/installed.txt"; then
    python3 -m venv --clear "$KVBRIDGE_PYTHON_TOOLS"
    "$KVBRIDGE_PYTHON_TOOLS/bin/python" -m pip install -q -r python/requirements-dev.txt
    cp python/requirements-dev.txt "$KVBRIDGE_PYTHON_TOOLS/installed.txt"
fi
