"""The client of the store, a prefix cache that engines share.

A hit is the bytes that were put under that key. Anything that goes wrong is a miss.

Every call returns an operation at once. Wait for it on a thread, or await it.
"""

from ._client import StoreClient
from ._keys import Keys, Namespace
from ._results import Batch, NodeStatus, Prefix

__all__ = ["Batch", "Keys", "Namespace", "NodeStatus", "Prefix", "StoreClient"]
