package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Memory;
import java.util.ArrayList;
import java.util.List;

/** The ranges that some memory is registered as, ascending. */
record Regions(MemoryLocation location, List<Memory.Span> spans) {
    static final Regions NONE = new Regions(MemoryLocation.HOST, List.of());

    /** Host planes that touch become one region, which keeps keys short. On a GPU each may be its own allocation. */
    static Regions of(Memory memory) {
        List<Memory.Span> spans = new ArrayList<>();
        for (Memory.Span span : memory.spans()) {
            Memory.Span last = spans.isEmpty() ? null : spans.getLast();
            if (last != null && memory.onHost() && last.address() + last.bytes() == span.address()) {
                spans.set(spans.size() - 1, new Memory.Span(last.address(), last.bytes() + span.bytes()));
            } else {
                spans.add(span);
            }
        }
        return new Regions(MemoryLocation.of(memory), List.copyOf(spans));
    }

    long bytes() {
        return spans.stream().mapToLong(Memory.Span::bytes).sum();
    }

    boolean overlaps(Regions other) {
        for (int i = 0, j = 0; location.equals(other.location) && i < spans.size() && j < other.spans.size(); ) {
            if (endsBefore(spans.get(i), other.spans.get(j))) {
                i++;
            } else if (endsBefore(other.spans.get(j), spans.get(i))) {
                j++;
            } else {
                return true;
            }
        }
        return false;
    }

    private static boolean endsBefore(Memory.Span first, Memory.Span second) {
        return Long.compareUnsigned(first.address() + first.bytes(), second.address()) <= 0;
    }
}
