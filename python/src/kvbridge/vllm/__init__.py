"""A vLLM connector that hands prompts from prefill servers to decode servers.

Give vLLM `"kv_connector": "KvBridgeConnector"` and `"kv_connector_module_path": "kvbridge.vllm"`.
Those two names, the settings and the metrics are the interface; the modules here are not.
"""

from ._connector import KvBridgeConnector

__all__ = ["KvBridgeConnector"]
