"""Two vLLM connectors: one hands prompts from prefill servers to decode servers, and one shares prefixes in a store.

Give vLLM either name as its `"kv_connector"`, and `"kv_connector_module_path": "kvbridge.vllm"`.
Those names, the settings and the metrics are the interface; the modules here are not.
"""

from vllm.distributed.kv_transfer.kv_connector.factory import KVConnectorFactory

from ._connector import KvBridgeConnector
from ._store_connector import KvBridgeStoreConnector

__all__ = ["KvBridgeConnector", "KvBridgeStoreConnector"]

# vLLM's MultiConnector finds the class of each child's statistics by its name alone.
for _name in __all__:
    KVConnectorFactory.register_connector(_name, __name__, _name)
