"""sglang-hicache: drives the backend through SGLang's own factory, host pools and cache controller.

SGLang's server cannot use HiCache without an accelerator, whose driver pins the host pools and whose kernels fill
them. So no model runs here: the pools hold random bytes, and `host.Host` does the scheduler's part.
"""
