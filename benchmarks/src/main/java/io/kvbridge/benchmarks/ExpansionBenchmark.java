package io.kvbridge.benchmarks;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** What it costs to turn planes times block ids into pairs of addresses: 64 planes, whole or as 16 head slices. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls the set-up
public class ExpansionBenchmark {
    private static final long BLOCK_BYTES = 32 << 10;

    @Param({"512", "5120"})
    public int blocks;

    @Param({"false", "true"})
    public boolean sliced;

    private Runs from;
    private Runs to;

    @Setup
    public void describe() {
        List<Memory.Area> planes = LongStream.range(0, 64)
                .mapToObj(plane -> new Memory.Area(plane << 32, BLOCK_BYTES, BLOCK_BYTES, null))
                .toList();
        Runs.Pattern pattern = sliced ? new Runs.Pattern(0, 256, 2048, 16) : null;
        from = new Runs(null, planes, Shuffled.ids(blocks, 1), 0, blocks, pattern);
        to = new Runs(null, planes, Shuffled.ids(blocks, 2), 0, blocks, pattern);
    }

    @Benchmark
    public long expand() {
        RunPairs pairs = new RunPairs(from.cursor(0), to.cursor(0), from.bytes());
        long checksum = 0;
        while (pairs.next(Long.MAX_VALUE)) {
            checksum += pairs.fromAddress() ^ pairs.toAddress();
        }
        return checksum;
    }
}
