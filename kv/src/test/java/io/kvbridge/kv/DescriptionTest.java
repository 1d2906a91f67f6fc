package io.kvbridge.kv;

import static io.kvbridge.kv.Meeting.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class DescriptionTest {
    private final MemorySegment memory = Arena.ofAuto().allocate(4096);
    private Bridge bridge;

    @BeforeEach
    void start() throws IOException {
        bridge = Bridge.start(Settings.defaults());
    }

    @AfterEach
    void stop() {
        bridge.close();
    }

    private CacheTensor keys(long offset, long blockStride, long tokenStride) {
        return CacheTensor.in(memory, offset)
                .type("float16", 2)
                .layers(0)
                .part("k")
                .axis("block", 8, blockStride)
                .axis("token", 4, tokenStride)
                .axis("value", 8, 2);
    }

    private KvCache adopt(String model, int ranks, CacheTensor... tensors) {
        return KvCache.adopt(
                bridge,
                CacheDescription.of(model, List.of(CacheGroup.full(4, List.of(tensors))))
                        .tensorRank(0, ranks));
    }

    @Test
    void aDescriptionThatCannotBeRightIsRefusedWithItsCause() {
        CacheTensor keys = keys(0, 64, 16);
        assertRefused("allocation has only 96", () -> adopt("m", 1, keys(4000, 64, 16)));
        assertRefused("are the strides in bytes?", () -> adopt("m", 1, keys(0, 32, 8)));
        assertRefused("two values share bytes", () -> adopt("m", 1, keys(0, 64, 8)));
        assertRefused("two values share bytes", () -> adopt("m", 1, keys, keys.layers(1)));
        assertRefused("two tensors hold 'k' of layer 0", () -> adopt("m", 1, keys, keys(1024, 64, 16)));
        assertRefused(
                "a block id does not mean the same bytes",
                () -> adopt("m", 1, keys, keys(0, 128, 16).layers(1)));
        assertRefused("needs a 'token' axis of size 4", () -> adopt("m", 1, keys.axis("token", 2, 512)));
        assertRefused("needs splitByHead", () -> adopt("m", 2, keys.axis("head", 2, 512)));
        assertRefused(
                "no even share of 8",
                () -> adopt("m", 2, keys.axis("head", 2, 512).splitByHead(8)));
        assertRefused("needs 1 layer numbers", () -> adopt("m", 1, keys.layers()));
        assertRefused("exactly one axis named 'block'", () -> adopt("m", 1, CacheTensor.in(memory, 0)));
        assertRefused("on the heap", () -> CacheTensor.in(MemorySegment.ofArray(new byte[8]), 0));
    }

    @Test
    void tensorsThatOverlapOnlyInLaterBlocksAreRefused() {
        assertRefused(
                "share bytes",
                () -> adopt("m", 1, keys(0, 64, 16), keys(128, 64, 16).layers(1)));
    }

    @Test
    void aBlockTableMustCoverThePrompt() {
        KvCache cache = adopt("m", 1, keys(0, 64, 16));
        assertRefused("9 tokens take 3 blocks", () -> cache.claim(9, new int[] {0, 1}));
        assertRefused("has 1 groups, but got 2", () -> cache.claim(1, new int[] {0}, new int[] {1}));
        assertEquals(0, cache.pools().getFirst().heldBlocks());
    }

    @Test
    void cachesOfTwoModelsWithOneShapeNeverMeet() {
        List<CacheShape> base = List.of(adopt("base", 1, keys(0, 64, 16)).shape());
        List<CacheShape> tuned = List.of(adopt("tuned", 1, keys(1024, 64, 16)).shape());
        assertRefused("different models", () -> Handoff.between(base, tuned));
    }

    @Test
    void aShapeOpensWholeOrIsRefused() {
        CacheShape shape = adopt("m", 1, keys(0, 64, 16)).shape();
        byte[] bytes = shape.encode();
        assertEquals(shape, CacheShape.decode(bytes));
        for (int length = 0; length < bytes.length; length++) {
            byte[] cut = Arrays.copyOf(bytes, length);
            assertRefused("malformed", () -> CacheShape.decode(cut));
        }
        bytes[0] = 2;
        assertRefused("format version 2", () -> CacheShape.decode(bytes));
    }
}
