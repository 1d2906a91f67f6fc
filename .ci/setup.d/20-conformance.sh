# shellcheck shell=bash
# The cut-link test makes two network namespaces, and drops the packets between them.
need_packages iproute2 nftables
