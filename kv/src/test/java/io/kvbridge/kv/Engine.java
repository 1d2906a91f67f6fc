package io.kvbridge.kv;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One side of a test: a bridge, and ranks whose buffers the test owns and the {@link Oracle} fills and checks. */
final class Engine implements AutoCloseable {
    static final int POOL_BLOCKS = 12;
    static final Options PATIENT = Options.within(Duration.ofMinutes(2));

    private static final Map<LayerKind, Character> LETTERS =
            Map.of(LayerKind.FULL, 'F', LayerKind.SLIDING, 'S', LayerKind.RECURRENT, 'R');

    final Bridge bridge = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
    final CacheLayout layout;
    final Parallelism parallelism;
    final List<KvCache> caches = new ArrayList<>();

    private final Arena arena = Arena.ofShared();
    private final Oracle oracle;
    private final List<Oracle.Rank> ranks = new ArrayList<>();
    private final Map<Pool, List<MemorySegment>> buffers = new HashMap<>();
    private final Random random = new Random(1);

    /** @param shape any of the words {@code heads together planes one blocks} */
    Engine(Oracle oracle, String shape, int tensorSize, int... cuts) throws IOException {
        this.oracle = oracle;
        layout = layout(oracle, shape);
        parallelism = Parallelism.tensor(tensorSize).cutAt(cuts);
        String order = shape.contains("blocks") ? "BLK" : shape.contains("together") ? "LBK" : "LKB";
        for (int stage = 0; stage <= cuts.length; stage++) {
            int first = stage == 0 ? 0 : cuts[stage - 1];
            int end = stage == cuts.length ? oracle.layers().length() : cuts[stage];
            for (int tensorRank = 0; tensorRank < tensorSize; tensorRank++) {
                ranks.add(new Oracle.Rank(tensorRank, tensorSize, first, end, order, shape.contains("heads")));
                caches.add(adopt(layout.shard(parallelism, caches.size()), shape));
            }
        }
    }

    private static CacheLayout layout(Oracle oracle, String shape) {
        CacheLayout layout = CacheLayout.of(ModelGeometry.parse(oracle.config()), Oracle.BLOCK_TOKENS);
        layout = shape.contains("heads") ? layout.headsOutermost() : layout;
        layout = shape.contains("together") ? layout.keysAndValuesTogether() : layout;
        layout = shape.contains("planes") ? layout.bufferPerPlane() : layout;
        layout = shape.contains("one") ? layout.oneBuffer() : layout;
        return shape.contains("blocks") ? layout.blocksOutermost() : layout;
    }

    private KvCache adopt(Shard shard, String shape) {
        Map<LayerKind, Pool> pools = new HashMap<>();
        for (LayerKind kind : shard.kinds()) {
            int bytes = expected(shard.rank(), kind, Map.of()).length;
            int count = shape.contains("one") || shape.contains("blocks")
                    ? 1
                    : shape.contains("planes")
                            ? shard.planeCount(kind)
                            : shard.layers(kind).size();
            List<MemorySegment> memory = Stream.generate(
                            () -> arena.allocate(bytes / count).fill(Oracle.UNTOUCHED))
                    .limit(count)
                    .toList();
            Pool pool = bridge.adopt(POOL_BLOCKS, shard.planes(kind, POOL_BLOCKS, memory));
            pools.put(kind, pool);
            buffers.put(pool, memory);
        }
        return KvCache.of(bridge, shard, pools);
    }

    /** Claims shuffled blocks on every rank. */
    List<Slots> claim(int tokens) {
        List<Slots> all = new ArrayList<>();
        for (KvCache cache : caches) {
            Map<LayerKind, int[]> blocks = new HashMap<>();
            for (LayerKind kind : cache.shard().kinds()) {
                int count = Oracle.positions(LETTERS.get(kind), tokens).size();
                blocks.put(
                        kind,
                        random.ints(0, POOL_BLOCKS).distinct().limit(count).toArray());
            }
            all.add(cache.claim(tokens, blocks));
        }
        return all;
    }

    /** Claims blocks on every rank, and puts the prompt in them. */
    List<Slots> compute(int tokens) {
        List<Slots> all = claim(tokens);
        all.forEach(this::fill);
        return all;
    }

    void fill(Slots slots) {
        int rank = slots.shard().rank();
        for (LayerKind kind : slots.shard().kinds()) {
            MemorySegment image = MemorySegment.ofArray(expected(rank, kind, contents(slots, kind, 0)));
            long offset = 0;
            for (MemorySegment buffer : buffers.get(caches.get(rank).pool(kind))) {
                buffer.copyFrom(image.asSlice(offset, buffer.byteSize()));
                offset += buffer.byteSize();
            }
        }
    }

    /** Every byte of the rank's memory is the prompt's, or untouched where it lies outside the slots or was skipped. */
    void assertHolds(Slots slots, int skippedBlocks) {
        for (LayerKind kind : slots.shard().kinds()) {
            assertMemory(slots.shard().rank(), kind, contents(slots, kind, kind == LayerKind.FULL ? skippedBlocks : 0));
        }
    }

    void wipe() {
        buffers.values().forEach(memory -> memory.forEach(buffer -> buffer.fill(Oracle.UNTOUCHED)));
    }

    void assertUntouched() {
        for (KvCache cache : caches) {
            cache.shard().kinds().forEach(kind -> assertMemory(cache.shard().rank(), kind, Map.of()));
        }
    }

    int heldBlocks() {
        return buffers.keySet().stream().mapToInt(Pool::heldBlocks).sum();
    }

    private void assertMemory(int rank, LayerKind kind, Map<Integer, Integer> contents) {
        byte[] expected = expected(rank, kind, contents);
        ByteBuffer actual = ByteBuffer.allocate(expected.length);
        buffers.get(caches.get(rank).pool(kind)).forEach(buffer -> actual.put(buffer.toArray(JAVA_BYTE)));
        assertArrayEquals(expected, actual.array(), kind + " layers of rank " + rank);
    }

    private byte[] expected(int rank, LayerKind kind, Map<Integer, Integer> contents) {
        return oracle.memory(ranks.get(rank), LETTERS.get(kind), POOL_BLOCKS, contents);
    }

    private static Map<Integer, Integer> contents(Slots slots, LayerKind kind, int from) {
        List<Integer> positions = Oracle.positions(LETTERS.get(kind), slots.tokens());
        int[] table = slots.blocks(kind);
        return IntStream.range(from, positions.size()).boxed().collect(Collectors.toMap(i -> table[i], positions::get));
    }

    @Override
    public void close() {
        bridge.close();
        assertTrue(bridge.healthy());
        arena.close();
    }
}
