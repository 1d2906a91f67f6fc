package io.kvbridge.kv;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * One layer's tensor as an engine would allocate it. Each value is an int that depends on its logical
 * coordinates.
 */
final class Tensor {
    static final int BLOCKS = 16;

    private final Map<String, Integer> sizes = new LinkedHashMap<>();
    private final Map<String, Long> strides = new HashMap<>();
    private final int layer;
    private final String part;
    private MemorySegment memory;
    private int firstHead;
    private int modelHeads;
    private int contextRank;
    private int contextSize = 1;

    /** @param axes outermost first, such as {@code block token=4 head=2 kv=2 value=3} */
    Tensor(int layer, String part, String axes) {
        this.layer = layer;
        this.part = part;
        for (String axis : axes.split(" ", -1)) {
            String[] words = axis.split("=", -1);
            sizes.put(words[0], words.length == 1 ? BLOCKS : Integer.parseInt(words[1]));
        }
        long stride = Integer.BYTES;
        for (String axis : List.copyOf(sizes.keySet()).reversed()) {
            strides.put(axis, stride);
            stride *= sizes.get(axis);
        }
        memory = Arena.ofAuto().allocate(stride, Integer.BYTES);
    }

    Tensor heads(int first, int inModel) {
        firstHead = first;
        modelHeads = inModel;
        return this;
    }

    /** It keeps every {@code size}-th block of the prompt. */
    Tensor everyNthBlock(int rank, int size) {
        contextRank = rank;
        contextSize = size;
        return this;
    }

    /** Its blocks lie at the start of equal pages of a shared allocation. */
    Tensor inPagesOf(MemorySegment allocation) {
        memory = allocation;
        strides.put("block", allocation.byteSize() / BLOCKS);
        return this;
    }

    CacheTensor describe() {
        CacheTensor tensor = CacheTensor.in(memory, 0).type("int32", 4).layers(layer);
        for (String axis : sizes.keySet()) {
            tensor = tensor.axis(axis, sizes.get(axis), strides.get(axis));
        }
        tensor = part.isEmpty() ? tensor : tensor.part(part);
        return modelHeads == 0 ? tensor : tensor.heads(firstHead, modelHeads);
    }

    /** Writes the tokens from {@code from} up to {@code to}. */
    void fill(int[] table, int from, int to) {
        values(table, from, to).forEach((offset, value) -> memory.set(JAVA_INT, offset, value));
    }

    void wipe() {
        memory.fill((byte) 0);
    }

    /** These tokens are in place, and the tensor's other values in the table's blocks are untouched. */
    void assertHolds(int[] table, int from, int to) {
        Map<Long, Integer> expected = values(table, from, to);
        for (long offset : values(table, 0, Integer.MAX_VALUE).keySet()) {
            assertEquals(expected.getOrDefault(offset, 0), memory.get(JAVA_INT, offset), part + " at byte " + offset);
        }
    }

    private Map<Long, Integer> values(int[] table, int from, int to) {
        Map<Long, Integer> values = new HashMap<>();
        int count = sizes.values().stream().reduce(1, (a, b) -> a * b);
        for (int index = 0; index < count; index++) {
            Map<String, Integer> at = new TreeMap<>();
            long offset = 0;
            int rest = index;
            for (String axis : sizes.keySet()) {
                at.put(axis, rest % sizes.get(axis));
                offset += at.get(axis) * strides.get(axis);
                rest /= sizes.get(axis);
            }
            int entry = IntStream.of(table).boxed().toList().indexOf(at.remove("block"));
            at.merge("head", firstHead, Integer::sum);
            at.computeIfPresent(
                    "token", (_, token) -> (entry * contextSize + contextRank) * sizes.get("token") + token);
            int token = at.getOrDefault("token", from);
            if (entry >= 0 && token >= from && token < to) {
                values.put(offset, (layer + part + at).hashCode() * 2 + 1);
            }
        }
        return values;
    }
}
