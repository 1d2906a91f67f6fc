package io.kvbridge.store.etcd;

import io.kvbridge.store.Member;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What a store keeps in etcd: the key {@code kvbridge/CLUSTER/nodes/ADDRESS} for each node, with the value
 * <code>{"version":1,"weight":W}</code>. A node that leaves first sets its weight to 0.
 */
record NodeKeys(String cluster) {
    private static final int VERSION = 1;

    private String prefix() {
        return "kvbridge/" + cluster + "/nodes/";
    }

    /** The fields of a request that cover every node. */
    Map<String, Object> range() {
        String prefix = prefix();
        // '0' follows '/'.
        return new HashMap<>(Map.of(
                "key",
                Gateway.encode(prefix),
                "range_end",
                Gateway.encode(prefix.substring(0, prefix.length() - 1) + "0")));
    }

    String key(Member node) {
        return Gateway.encode(prefix() + node.address());
    }

    Map<String, Object> put(Member node, double weight, String lease) {
        return Map.of(
                "key",
                key(node),
                "value",
                Gateway.encode("{\"version\":" + VERSION + ",\"weight\":" + weight + "}"),
                "lease",
                lease);
    }

    String address(JsonNode pair) {
        return Gateway.decode(pair.path("key")).substring(prefix().length());
    }

    /**
     * The node of a key and its value; null for one that is leaving.
     *
     * @throws IllegalArgumentException if it is not a node that this version understands
     */
    @Nullable
    Member member(JsonNode pair) {
        JsonNode value = Gateway.parse(Gateway.decode(pair.path("value")));
        if (value.path("version").asInt(0) != VERSION || !value.path("weight").isNumber()) {
            throw new IllegalArgumentException("its value is not that of a node in version " + VERSION);
        }
        double weight = value.path("weight").asDouble(Double.NaN);
        return weight == 0 ? null : Member.of(address(pair), weight);
    }
}
