package io.kvbridge.kv;

import static io.kvbridge.kv.LayerKind.FULL;
import static io.kvbridge.kv.LayerKind.RECURRENT;
import static io.kvbridge.kv.LayerKind.SLIDING;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CacheLayoutTest {
    private final ModelGeometry llama = ModelGeometry.parse(Configs.LLAMA_70B);
    private final CacheLayout layout = CacheLayout.of(llama, 16);

    @Test
    void shardsHaveTheRunsThatEnginesMove() {
        Shard eighth = layout.shard(Parallelism.tensor(8), 3);
        assertEquals(4096, eighth.blockBytes(FULL));
        assertEquals(81_920, eighth.planeCount(FULL) * layout.blocks(FULL, 8192));
        CacheLayout deepseek = CacheLayout.of(ModelGeometry.parse(Configs.DEEPSEEK_V3), 16);
        assertEquals(
                31_232L * 18 * 1024, deepseek.shard(Parallelism.tensor(8), 3).bytes(8192));
    }

    @ParameterizedTest
    @CsvSource({"0,0", "1,1", "128,8", "129,9", "143,9", "144,8", "8192,8"})
    void aWindowTakesTheBlocksThatItTouches(int tokens, int blocks) {
        assertEquals(
                blocks, CacheLayout.of(ModelGeometry.parse(Configs.GPT_OSS), 16).blocks(SLIDING, tokens));
    }

    @Test
    void tagsDifferWhereBlocksMeanSomethingElse() {
        List<CacheLayout> different = List.of(
                layout,
                layout.headsOutermost(),
                layout.named("revision 2"),
                CacheLayout.of(llama, 32),
                CacheLayout.of(llama.withCacheType("float16"), 16),
                CacheLayout.of(ModelGeometry.parse(new Oracle("FR", 8).config()), 16),
                CacheLayout.of(ModelGeometry.parse(new Oracle("RF", 8).config()), 16));
        assertEquals(
                different.size(),
                different.stream().map(CacheLayout::tag).distinct().count());
        assertEquals(layout.tag(), layout.keysAndValuesTogether().oneBuffer().tag());
    }

    @Test
    void tagsStayTheSameBetweenReleases() {
        assertEquals("kv1 bfloat16 80x8x128 16NHD #3d6aaffdd994a2db", layout.tag());
        assertEquals(
                "kv1 bfloat16 118x8x128 16NHD #0722958604729c68",
                CacheLayout.of(ModelGeometry.parse(Configs.NEMOTRON_H), 16).tag());
    }

    @Test
    void aRanksRunsMapOntoTheWholeBlock() {
        Oracle oracle = new Oracle("R", 8);
        Map<Integer, Integer> contents = Map.of(0, 0);
        byte[] whole = oracle.memory(new Oracle.Rank(0, 1, 0, 1, "LKB", false), 'R', 1, contents);
        byte[] expected = oracle.memory(new Oracle.Rank(5, 8, 0, 1, "LKB", false), 'R', 1, contents);
        byte[] gathered = new byte[expected.length];
        CacheLayout.of(ModelGeometry.parse(oracle.config()), 4)
                .shard(Parallelism.tensor(8), 5)
                .forEachRun(
                        RECURRENT,
                        (offset, length, wholeOffset) ->
                                System.arraycopy(whole, (int) wholeOffset, gathered, (int) offset, (int) length));
        assertArrayEquals(expected, gathered);
    }

    @Test
    void impossibleShapesAreRefusedWithTheirNumbers() {
        assertRefused("8 KV heads cannot be split between 3", () -> layout.shard(Parallelism.tensor(3), 0));
        assertRefused("no rank 2", () -> layout.shard(Parallelism.tensor(2), 2));
        assertRefused("80 layers", () -> layout.shard(Parallelism.tensor(1).cutAt(80), 0));
        assertRefused("[4, 4]", () -> Parallelism.tensor(1).cutAt(4, 4));
        assertRefused("[8, 4]", () -> Parallelism.tensor(1).cutAt(8).cutAt(4));
        assertRefused("is 0", () -> Parallelism.tensor(0));
        assertRefused("given 0", () -> CacheLayout.of(llama, 0));
        assertRefused("a buffer each", () -> layout.keysAndValuesTogether().bufferPerPlane());
    }

    @Test
    void buffersMustBeExactlyWhatTheLayoutSays() {
        List<MemorySegment> one = List.of(Arena.ofAuto().allocate(16L * 327_680 + 64));
        assertRefused("80 buffers, but got 1", () -> layout.whole().planes(FULL, 1, one));
        assertRefused("take 5242880", () -> layout.oneBuffer().whole().planes(FULL, 1, one));
    }

    @Test
    void poolsMustHaveTheShardsShape() throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults())) {
            Pool halfTheHeads = bridge.allocate(160, 16_384, 1);
            assertRefused("32768 bytes", () -> KvCache.of(bridge, layout.whole(), Map.of(FULL, halfTheHeads)));
            assertRefused("[full]", () -> KvCache.of(bridge, layout.whole(), Map.of()));
        }
    }

    private static void assertRefused(String message, Executable call) {
        String actual = assertThrows(IllegalArgumentException.class, call).getMessage();
        assertTrue(actual.contains(message), actual);
    }
}
