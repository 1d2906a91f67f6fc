package io.kvbridge.kv;

import static io.kvbridge.kv.Sides.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gate;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class ReshardingTest {
    private static final int TOKENS = 21;
    private static final Oracle GROUPED = new Oracle("FFF", 8);
    private static final Oracle HYBRID = new Oracle("RF-SRFS", 8);

    @ParameterizedTest(name = "{0} to {1}")
    @CsvSource({"1,1", "1,4", "4,1", "2,8", "8,2", "8,16", "16,8", "16,1", "32,16"})
    void everyByteLandsWhereTheOracleSays(int from, int to) throws IOException {
        for (String order : List.of("tokens", "heads")) {
            assertExact(new Engine(GROUPED, order, from), new Engine(GROUPED, order, to));
        }
    }

    @ParameterizedTest(name = "{0} to {1}")
    @CsvSource({"2,3", "3,2", "4,6", "24,4"})
    void neitherSizeNeedsToDivideTheOther(int from, int to) throws IOException {
        Oracle twelveHeads = new Oracle("FF", 12);
        assertExact(new Engine(twelveHeads, "", from), new Engine(twelveHeads, "", to));
    }

    @ParameterizedTest(name = "{0} to {1}")
    @CsvSource({"1,4", "8,2", "3,5", "4,4"})
    void everyRankGetsALatentWhole(int from, int to) throws IOException {
        Oracle latent = new Oracle("FFF", 0);
        assertExact(new Engine(latent, "", from), new Engine(latent, "together", to));
    }

    @ParameterizedTest(name = "{0} to {1}, {2} outermost")
    @CsvSource({"2,2,tokens", "1,4,tokens", "4,1,heads", "2,8,heads", "8,2,tokens", "8,16,tokens", "16,8,heads"})
    void windowsAndRecurrentStateAreReshardedToo(int from, int to, String order) throws IOException {
        assertExact(new Engine(HYBRID, order, from), new Engine(HYBRID, order, to));
    }

    @ParameterizedTest
    @ValueSource(strings = {"together", "planes", "one", "one together", "blocks"})
    void enginesThatPlaceBlocksDifferentlyUnderstandEachOther(String shape) throws IOException {
        assertExact(new Engine(HYBRID, shape, 2), new Engine(HYBRID, "", 4));
        assertExact(new Engine(HYBRID, "", 2), new Engine(HYBRID, shape, 1));
    }

    @Test
    void pipelineStagesNeedNotLineUp() throws IOException {
        assertExact(new Engine(HYBRID, "", 2, 1, 4), new Engine(HYBRID, "", 4, 2));
        assertExact(new Engine(HYBRID, "", 2), new Engine(HYBRID, "", 2, 3, 6));
        assertExact(new Engine(HYBRID, "", 4, 5), new Engine(HYBRID, "", 1));
    }

    @Test
    void aDecodeRankAsksOnlyTheRanksThatHaveItsHeadsAndReplicasShareTheLoad() {
        CacheLayout grouped = CacheLayout.of(ModelGeometry.parse(Configs.LLAMA_70B), 16);
        assertEquals(List.of(4, 5, 6, 7), between(grouped, 8, 2).sources(1));
        assertEquals(List.of(6, 7), between(grouped, 8, 16).destinations(3));
        CacheLayout latent = CacheLayout.of(ModelGeometry.parse(Configs.DEEPSEEK_V3), 16);
        assertEquals(List.of(4), between(latent, 8, 2).sources(1));
        assertEquals(List.of(), between(latent, 8, 2).destinations(1));
        assertEquals(List.of(4, 5, 6, 7), between(latent, 2, 8).destinations(1));
        assertThrows(IllegalArgumentException.class, () -> between(latent, 8, 2).sources(2));
        assertThrows(IllegalArgumentException.class, () -> between(latent, 2, 8).destinations(2));
    }

    @Test
    void aMillionRunsNeedUnderSixteenMebibytesOfHeap() throws Exception {
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx16m",
                        "-XX:MaxDirectMemorySize=256m",
                        "-XX:+ExitOnOutOfMemoryError",
                        "--class-path",
                        System.getProperty("java.class.path"),
                        LargeReshard.class.getName(),
                        "16")
                .redirectErrorStream(true)
                .start();
        try (var lines = child.inputReader(StandardCharsets.UTF_8)) {
            String output = lines.readAllAsString();
            assertEquals(0, child.waitFor(), output);
            assertTrue(output.contains("1310720 runs are right"), output);
        } finally {
            child.destroyForcibly();
        }
    }

    private static Handoff between(CacheLayout layout, int from, int to) {
        return Handoff.between(layout, Parallelism.tensor(from), Parallelism.tensor(to));
    }

    /** Pulls and pushes, all at once and layer by layer. */
    private static void assertExact(Engine prefill, Engine decode) {
        try (Sides sides = new Sides(prefill, decode)) {
            for (int round = 0; round < 4; round++) {
                boolean layerwise = round >= 2;
                Gate open = Gate.of(CompletableFuture.completedStage(null));
                List<Slots> prompt = prefill.compute(TOKENS + round).stream()
                        .map(rank -> layerwise ? rank.layerwise(_ -> open) : rank)
                        .toList();
                decode.wipe();
                List<Slots> slots = decode.claim(TOKENS + round);
                Sides.Request request = sides.start(round % 2 == 1, prompt, slots);
                assertSucceeds(Handoff.all(request.receiving()));
                slots.forEach(rank -> decode.assertHolds(rank, 0));
                assertEquals(
                        slots.stream()
                                .mapToLong(rank -> rank.shard().bytes(rank.tokens()))
                                .sum(),
                        request.await().bytes());
                request.sending().values().forEach(Sides::assertSucceeds);
                sides.release(prompt, slots);
            }
        }
    }
}
