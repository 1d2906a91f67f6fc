# shellcheck shell=bash
# SGLang builds its hash function from C++ when it first needs it.
need_packages g++ libssl-dev python3-dev
