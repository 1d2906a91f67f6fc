package io.kvbridge.internal.observe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.kvbridge.internal.lock.Monitor;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SeriesTableTest {
    private final SeriesTable table = new SeriesTable();

    private static Labels peer(int number) {
        return new Labels("read-copy", "host:" + number, "tcp", Reason.NONE);
    }

    @Test
    void aLatencyCountsUnderEveryBoundThatItDoesNotPass() {
        LongStream.of(0, 10_000, 10_001, 3_000_000, 200_000_000_000L).forEach(nanos -> table.record(peer(1), 7, nanos));
        Series series = table.all().getFirst();
        assertEquals(5, series.count());
        assertEquals(35, series.bytes());
        assertEquals(Duration.ofNanos(200_003_020_000L), series.totalLatency());
        assertEquals(Map.entry(Duration.ofNanos(10_000), 2L), series.histogram().firstEntry());
        assertEquals(3, series.histogram().get(Duration.ofMillis(2)));
        assertEquals(4, series.histogram().get(Duration.ofMillis(5)));
        assertEquals(Map.entry(Duration.ofSeconds(100), 4L), series.histogram().lastEntry());
    }

    @Test
    void pastTheLimitNewPeersShareASeriesAndNothingIsLost() {
        List<Series> watched = new ArrayList<>();
        table.record(peer(0), 1, 1);
        table.watch(watched::add);
        IntStream.range(0, 10_000).forEach(number -> table.record(peer(number), 1, 1));
        assertEquals(SeriesTable.MAX_NAMED_SERIES + 1, table.all().size());
        assertEquals("other", table.all().getLast().peer());
        assertEquals(10_001, table.all().stream().mapToLong(Series::count).sum());
        assertEquals(table.all(), watched);
    }

    @Test
    void anIdleSeriesExpiresSoonIfItsPeerHasLeftAndLateIfItIsStillLinked() {
        Set<String> linked = Set.of("host:1");
        table.record(new Labels("local-copy", Labels.NO_PEER, "host", Reason.NONE), 1, 1);
        IntStream.rangeClosed(1, 3).forEach(number -> table.record(peer(number), 1, 1));

        table.sweep(linked);
        assertEquals(4, table.all().size());
        table.record(peer(2), 1, 1);
        assertTrue(table.sweep(linked));
        assertEquals(
                List.of("none", "host:1", "host:2"),
                table.all().stream().map(Series::peer).toList());

        IntStream.range(2, SeriesTable.IDLE_SWEEPS_WHILE_LINKED).forEach(_ -> assertTrue(table.sweep(linked)));
        assertFalse(table.sweep(linked));
        assertEquals(List.of("none"), table.all().stream().map(Series::peer).toList());
    }

    @Test
    void aListenerThatFallsBehindOrThrowsLosesOnlySamples() {
        ArrayDeque<Runnable> callbacks = new ArrayDeque<>();
        Monitor monitor = new Monitor(() -> 0, () -> true, () -> 0, () -> {}, callbacks::add);
        List<String> heard = new ArrayList<>();
        int[] samples = {0};
        Feed feed = new Feed(monitor, new Statistics.Listener() {
            @Override
            public void added(Series series) {
                heard.add("added");
                throw new IllegalStateException("a listener's own fault");
            }

            @Override
            public void settled(Series series, long nanos) {
                samples[0]++;
            }

            @Override
            public void expired(Series series) {
                heard.add("expired");
            }
        });
        monitor.run(() -> {
            table.feed(feed);
            IntStream.range(0, 2 * Feed.MAX_WAITING).forEach(_ -> table.record(peer(1), 1, 1));
            table.sweep(Set.of());
            table.sweep(Set.of());
            table.record(peer(1), 1, 1);
        });
        while (!callbacks.isEmpty()) {
            assertEquals(1, callbacks.size());
            callbacks.remove().run();
        }

        assertEquals(List.of("added", "expired", "added"), heard);
        assertEquals(Feed.MAX_WAITING, samples[0]);
    }
}
