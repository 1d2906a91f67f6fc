"""A storage backend for SGLang's HiCache, which shares prefixes through the store.

Give SGLang's `dynamic` backend `"module_path": "kvbridge.sglang"` and `"class_name": "KvBridgeStorage"`.
Those two names and the settings are the interface; the modules here are not.
"""

from ._backend import KvBridgeStorage

__all__ = ["KvBridgeStorage"]
