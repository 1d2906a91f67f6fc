# shellcheck shell=bash disable=SC2154
# An OpenCL runtime for the CPU, to run the GPU kernel's SPIR-V. Debian's build of PoCL does not take SPIR-V.
need_packages ocl-icd-opencl-dev
need_conda pocl-7.1 pocl-cpu=7.1
export KVBRIDGE_OPENCL_VENDORS=$ci_cache/pocl-7.1/etc/OpenCL/vendors
