package io.kvbridge.store;

import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Bridge;
import io.kvbridge.kv.CacheDescription;
import io.kvbridge.kv.CacheGroup;
import io.kvbridge.kv.CacheTensor;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.Slots;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * One rank of a small engine. It walks its own tensors to write and to check values, with none of the kit's
 * arithmetic.
 *
 * <p>Its layers are given by a letter each: Full, Window or State.
 */
final class Rank {
    static final int HEADS = 8;
    static final int WINDOW = 21;
    private static final int VALUES = 4;
    private static final int BLOCKS = 64;

    final KvCache cache;
    private final String layers;
    private final int rank;
    private final int heads;
    private final int firstHead;
    private final int blockTokens;
    private final List<String> order;
    private final List<MemorySegment> memory = new ArrayList<>();

    /** The order names the axes within a block, outermost first: for instance {@code kv token head}. */
    Rank(Bridge bridge, String layers, int rank, int ranks, int blockTokens, String order) {
        this.layers = layers;
        this.rank = rank;
        this.blockTokens = blockTokens;
        this.order = List.of(order.split(" ", -1));
        heads = Math.max(1, HEADS / ranks);
        List<CacheGroup> groups = new ArrayList<>();
        for (int layer = 0; layer < layers.length(); layer++) {
            char kind = layers.charAt(layer);
            memory.add(Arena.ofAuto().allocate(BLOCKS * stride(kind, "block")));
            CacheTensor tensor = CacheTensor.in(memory.getLast(), 0)
                    .type("float16", 2)
                    .layers(layer)
                    .axis("block", BLOCKS, stride(kind, "block"));
            for (String axis : this.order) {
                tensor = kind == 'S' && axis.equals("token")
                        ? tensor
                        : tensor.axis(axis, size(kind, axis), stride(kind, axis));
            }
            List<CacheTensor> tensors = List.of(tensor.axis("value", VALUES, 2).splitByHead(HEADS));
            groups.add(
                    kind == 'F'
                            ? CacheGroup.full(blockTokens, tensors)
                            : kind == 'W'
                                    ? CacheGroup.window(blockTokens, WINDOW, tensors)
                                    : CacheGroup.state(tensors));
        }
        cache = KvCache.adopt(bridge, CacheDescription.of("small", groups).tensorRank(rank, ranks));
        firstHead = rank * HEADS / ranks;
    }

    static List<Rank> engine(Bridge bridge, String layers, int ranks, int blockTokens, String order) {
        return IntStream.range(0, ranks)
                .mapToObj(rank -> new Rank(bridge, layers, rank, ranks, blockTokens, order))
                .toList();
    }

    Namespace namespace(int entryTokens) {
        return Namespace.of(EntryLayout.of(List.of(cache.shape()), entryTokens));
    }

    private int size(char kind, String axis) {
        return switch (axis) {
            case "kv" -> 2;
            case "head" -> heads;
            default -> kind == 'S' ? 1 : blockTokens;
        };
    }

    private long stride(char kind, String axis) {
        return order.subList(order.indexOf(axis) + 1, order.size()).stream()
                .mapToLong(inner -> size(kind, inner))
                .reduce(2 * VALUES, (a, b) -> a * b);
    }

    private int blockAt(int position) {
        return (position * 5 + rank) % BLOCKS;
    }

    Slots claim(int tokens) {
        int[] table = IntStream.range(0, BLOCKS).map(this::blockAt).toArray();
        return cache.claim(tokens, Collections.nCopies(layers.length(), table).toArray(int[][]::new));
    }

    /** Writes what the engine has after so many tokens. Everything else is wiped. */
    void compute(int tokens) {
        wipe();
        forEachValue(0, tokens, (place, value) -> place.set(JAVA_SHORT, 0, value));
    }

    void wipe() {
        memory.forEach(layer -> layer.fill((byte) 0));
    }

    void assertHas(int firstToken, int tokens) {
        forEachValue(firstToken, tokens, (place, value) -> assertEquals(value, place.get(JAVA_SHORT, 0)));
    }

    private void forEachValue(int firstToken, int tokens, BiConsumer<MemorySegment, Short> visit) {
        for (int layer = 0; layer < layers.length(); layer++) {
            char kind = layers.charAt(layer);
            int from = kind == 'S' ? tokens - 1 : Math.max(firstToken, kind == 'W' ? tokens - WINDOW : 0);
            for (int token = from; token < tokens; token++) {
                int position = kind == 'S' ? 0 : token;
                long start = blockAt(position / blockTokens) * stride(kind, "block")
                        + position % blockTokens * stride(kind, "token");
                for (int i = 0; i < 2 * heads * VALUES; i++) {
                    int kv = i % 2;
                    int head = i / 2 % heads;
                    int value = i / 2 / heads;
                    long at = start + kv * stride(kind, "kv") + head * stride(kind, "head") + 2L * value;
                    visit.accept(memory.get(layer).asSlice(at), (short)
                            (Objects.hash(layer, token, kv, firstHead + head, value) * 40503 | 1));
                }
            }
        }
    }
}
