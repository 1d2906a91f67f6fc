package io.kvbridge.benchmarks;

import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Ledger;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.fencing.Stripes;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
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

/** What holding blocks and recording an access cost, in a pool of a million. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls the set-up
public class LedgerBenchmark {
    private static final int POOL_BLOCKS = 1 << 20;

    @Param({"512", "5120", "51200"})
    public int blocks;

    private Ledger<Object> ledger;
    private Hold<Object> hold;
    private Footprint footprint;

    @Setup
    public void holdScatteredBlocks() throws Refusal {
        ledger = new Ledger<Object>(POOL_BLOCKS);
        Indices ids = Indices.of(Arrays.copyOf(Shuffled.ids(POOL_BLOCKS, 1), blocks), POOL_BLOCKS, "block");
        hold = ledger.claim(ids, () -> {});
        footprint = new Footprint(ids, Indices.range(0, 64, 64, "plane"), Stripes.WHOLE);
    }

    @Benchmark
    public void claimAndRelease() throws Refusal {
        ledger.claim(footprint.blocks(), () -> {}).close();
    }

    @Benchmark
    public void writeAndSettle() throws Refusal {
        hold.access(footprint, Access.Kind.WRITE, false, this).settle();
    }
}
