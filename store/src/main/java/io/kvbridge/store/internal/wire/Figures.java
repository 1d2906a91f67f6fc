package io.kvbridge.store.internal.wire;

import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A node's figures, by name. */
public record Figures(SortedMap<String, Long> byName) {
    public byte[] encode() {
        Message out = Message.empty();
        return out.add(byName.entrySet(), figure -> out.add(figure.getKey()).addLong(figure.getValue()))
                .toBytes();
    }

    public static Figures decode(byte[] message) {
        SortedMap<String, Long> byName = new TreeMap<>();
        Message.read(message, in -> in.list(() -> Map.entry(in.text(), in.number())))
                .forEach(figure -> byName.put(figure.getKey(), figure.getValue()));
        return new Figures(Collections.unmodifiableSortedMap(byName));
    }
}
