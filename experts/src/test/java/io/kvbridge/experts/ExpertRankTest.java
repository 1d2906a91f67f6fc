package io.kvbridge.experts;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Ranks as threads. The qualification cases {@code experts.*} run them as processes, and kill and freeze one.
 */
@Timeout(120)
class ExpertRankTest {
    private static final Shape SHAPE = new Shape(3, 6, 128, 3, 8);

    private final ToyLayer layer = new ToyLayer(SHAPE);
    private final List<Bridge> bridges = new ArrayList<>();
    private final List<ExpertRank> ranks = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @BeforeEach
    void start() throws IOException {
        for (int rank = 0; rank < SHAPE.ranks(); rank++) {
            bridges.add(Bridge.start(Settings.defaults().listen("127.0.0.1:0")));
            ranks.add(new ExpertRank(bridges.getLast(), SHAPE, rank, Duration.ofMinutes(1)));
        }
        ranks.forEach(rank -> rank.connect(
                bridges.stream().map(bridge -> bridge.address().orElseThrow()).toList()));
    }

    @AfterEach
    void stop() {
        ranks.forEach(ExpertRank::close);
        bridges.forEach(Bridge::close);
        threads.close();
    }

    @Test
    void twoStepsAtATimeFromTwoThreadsMatchOneProcess() throws Exception {
        List<Future<?>> all = new ArrayList<>();
        for (Precision precision : Precision.values()) {
            for (int rank : List.of(0, 1, 2)) {
                all.add(threads.submit(() -> {
                    for (int step = precision == Precision.BF16 ? 0 : 1; step < 48; step += 2) {
                        ToyLayer.Batch batch = layer.batch(step, rank);
                        List<float[]> sums = step(rank, step, precision).tokens();
                        assertEquals(batch.tokens().length, sums.size());
                        for (int token = 0; token < sums.size(); token++) {
                            assertArrayEquals(layer.inOneProcess(batch, token, precision), sums.get(token));
                        }
                    }
                    return null;
                }));
            }
        }
        for (Future<?> one : all) {
            one.get();
        }
    }

    @Test
    void aLostRankFailsTheStepOrElseItsTokensAreNamed() throws Exception {
        bridges.getLast().close();
        Future<Combined> other = threads.submit(() -> step(1, 0, Precision.BF16));
        Combined combined = step(0, 0, Precision.BF16);

        assertEquals(Set.of(2), other.get().lostRanks().keySet());
        assertTrue(
                assertThrows(IOException.class, combined::tokens).getMessage().contains("{2="));
        List<Boolean> complete = Stream.of(layer.batch(0, 0).experts())
                .map(experts -> IntStream.of(experts).allMatch(expert -> expert < 4))
                .toList();
        assertEquals(Set.of(true, false), Set.copyOf(complete));
        assertEquals(
                complete,
                combined.tokensDespiteLosses().stream().map(Optional::isPresent).toList());
    }

    @Test
    void ranksThatDisagreeOnThePrecisionLoseEachOther() throws Exception {
        List<Future<Combined>> others = Stream.of(1, 2)
                .map(rank -> threads.submit(() -> step(rank, 0, Precision.FP8)))
                .toList();

        assertEquals(Set.of(1, 2), step(0, 0, Precision.BF16).lostRanks().keySet());
        for (Future<Combined> other : others) {
            assertEquals(Set.of(0), other.get().lostRanks().keySet());
        }
    }

    @Test
    void misuseThrowsBeforeAnythingIsSent() {
        ExpertRank rank = ranks.getFirst();
        assertThrows(
                IllegalArgumentException.class,
                () -> rank.dispatch(0, new float[1][128], new int[][] {{0, 1, 6}}, Precision.BF16));
        assertThrows(
                IllegalArgumentException.class,
                () -> rank.dispatch(0, new float[9][128], new int[9][3], Precision.BF16));
        assertThrows(IllegalArgumentException.class, () -> new Shape(3, 7, 128, 1, 1));
        assertEquals(0, bridges.getFirst().statistics().links());
    }

    private Combined step(int rank, long step, Precision precision) {
        ToyLayer.Batch batch = layer.batch(step, rank);
        ExpertRank.Dispatched dispatched = ranks.get(rank).dispatch(step, batch.tokens(), batch.experts(), precision);
        Comparator<ExpertRank.Row> order = Comparator.comparingInt(ExpertRank.Row::expert)
                .thenComparingInt(ExpertRank.Row::source)
                .thenComparingInt(ExpertRank.Row::token);
        assertEquals(dispatched.rows().stream().sorted(order).toList(), dispatched.rows());
        return ranks.get(rank).combine(dispatched, layer.run(dispatched), batch.weights());
    }
}
