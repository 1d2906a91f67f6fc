package io.kvbridge.internal.observe;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Reason;
import io.kvbridge.Series;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
}
