# shellcheck shell=bash
# The cut-link test makes two network namespaces, and drops the packets between them. The fleet's test makes nine.
need_packages iproute2 nftables openssl
