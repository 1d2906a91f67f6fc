# shellcheck shell=bash disable=SC2154
# Real servers for the store's members and its S3 tier. Without these variables their tests are skipped.
need_conda etcd-3.4.16 etcd=3.4.16
need_conda minio-2025.01.20 minio-server=2025.01.20.14.49.07
export KVBRIDGE_ETCD=$ci_cache/etcd-3.4.16/bin/etcd KVBRIDGE_MINIO=$ci_cache/minio-2025.01.20/bin/minio
