package io.kvbridge.examples.batching;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.kvbridge.Bridge;
import io.kvbridge.kv.CacheDescription;
import io.kvbridge.kv.CacheGroup;
import io.kvbridge.kv.CacheTensor;
import io.kvbridge.kv.KvCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Stands for an engine's cache tensors, its block allocator and its model. Only {@link #adopt} concerns
 * kvbridge.
 */
final class PagedCache {
    private static final int LAYERS = 4;
    private static final int HEADS = 2;
    private static final int VALUES = 8;
    private static final long HEAD_BYTES = 2 * VALUES * Float.BYTES;
    private static final long TOKEN_BYTES = HEADS * HEAD_BYTES;

    private final int blocks;
    private final int blockTokens;
    private final List<MemorySegment> layers = new ArrayList<>();
    private final Deque<Integer> free = new ArrayDeque<>();

    PagedCache(int blocks, int blockTokens) {
        this.blocks = blocks;
        this.blockTokens = blockTokens;
        IntStream.range(0, blocks).forEach(free::add);
        for (int layer = 0; layer < LAYERS; layer++) {
            layers.add(Arena.ofAuto().allocate(TOKEN_BYTES * blockTokens * blocks, Float.BYTES));
        }
    }

    KvCache adopt(Bridge bridge) {
        List<CacheTensor> tensors = new ArrayList<>();
        for (int layer = 0; layer < LAYERS; layer++) {
            tensors.add(CacheTensor.in(layers.get(layer), 0)
                    .type("float32", Float.BYTES)
                    .layers(layer)
                    .splitByHead(HEADS)
                    .axis("block", blocks, blockTokens * TOKEN_BYTES)
                    .axis("token", blockTokens, TOKEN_BYTES)
                    .axis("head", HEADS, HEAD_BYTES)
                    .axis("kv", 2, VALUES * Float.BYTES)
                    .axis("value", VALUES, Float.BYTES));
        }
        CacheGroup group = CacheGroup.full(blockTokens, tensors);
        return KvCache.adopt(bridge, CacheDescription.of("toy-model@1", List.of(group)));
    }

    /**
     * Adds free blocks to a table until it has room for so many tokens; false, adding none, if there are too few.
     */
    boolean grow(List<Integer> table, int tokens) {
        int needed = Math.ceilDiv(tokens, blockTokens);
        if (needed - table.size() > free.size()) {
            return false;
        }
        while (table.size() < needed) {
            table.add(free.removeFirst());
        }
        return true;
    }

    void free(List<Integer> table) {
        free.addAll(table);
        table.clear();
    }

    int usedBlocks() {
        return blocks - free.size();
    }

    /** Writes the keys and values of the tokens from {@code from} up to {@code to}. */
    void compute(List<Integer> table, List<Integer> tokens, int from, int to) {
        for (int layer = 0; layer < LAYERS; layer++) {
            for (int position = from; position < to; position++) {
                Random values = new Random(Objects.hash(layer, tokens.subList(0, position + 1)));
                for (long offset = 0; offset < TOKEN_BYTES; offset += Float.BYTES) {
                    entry(table, layer, position).set(JAVA_FLOAT, offset, values.nextFloat());
                }
            }
        }
    }

    /** Appends a token that depends on every cached value, so one wrong byte changes the text. */
    void generate(List<Integer> table, List<Integer> tokens) {
        int hash = 0;
        for (int layer = 0; layer < LAYERS; layer++) {
            for (int position = 0; position < tokens.size(); position++) {
                hash = 31 * hash + Arrays.hashCode(entry(table, layer, position).toArray(JAVA_FLOAT));
            }
        }
        tokens.add(Math.floorMod(hash, 50_021));
        compute(table, tokens, tokens.size() - 1, tokens.size());
    }

    private MemorySegment entry(List<Integer> table, int layer, int position) {
        long slot = (long) table.get(position / blockTokens) * blockTokens + position % blockTokens;
        return layers.get(layer).asSlice(slot * TOKEN_BYTES, TOKEN_BYTES);
    }

    static int[] ids(List<Integer> numbers) {
        return numbers.stream().mapToInt(Integer::intValue).toArray();
    }
}
