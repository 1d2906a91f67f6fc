# shellcheck shell=bash
# What the Soft-RoCE guest needs. Its first boot downloads a kernel package, for which apt's lists must be current.
need_packages qemu-system-x86 kmod cpio xz-utils iproute2 ibverbs-providers
((EUID != 0)) || apt-get update -qq
