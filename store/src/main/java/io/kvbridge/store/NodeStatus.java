package io.kvbridge.store;

import io.kvbridge.Operation;
import java.util.SortedMap;

/** A question to one node, whose answer is its figures. */
public interface NodeStatus extends Operation {
    /** As {@link StoreNode#figures}; empty unless the operation has succeeded. */
    SortedMap<String, Long> figures();
}
