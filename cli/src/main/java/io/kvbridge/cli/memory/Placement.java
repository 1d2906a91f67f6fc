package io.kvbridge.cli.memory;

import io.kvbridge.cli.console.Failure;
import java.util.List;

/** Where a side's pools lie: {@code host}, or a kind of GPU and its index. */
public record Placement(String kind, int index) {
    /** Every kind that {@code --device} takes. */
    public static final List<String> KINDS = List.of("host", "cuda", "level-zero");

    public static final Placement HOST = new Placement("host", 0);

    public Placement {
        Failure.require(KINDS.contains(kind), "a device is one of " + String.join(", ", KINDS));
        Failure.require(index >= 0, "a GPU's index counts from 0, and cannot be " + index);
    }

    public boolean onHost() {
        return kind.equals(HOST.kind);
    }

    @Override
    public String toString() {
        return onHost() ? kind : kind + ":" + index;
    }
}
