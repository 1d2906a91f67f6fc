package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.time.Duration;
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
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * One copy of 16 MiB between two bridges in this JVM, so that the GC profiler sees both ends. If nothing is allocated
 * for each block, the bytes allocated for a copy stay level as the blocks get smaller and more.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls the set-up
public class CopyBenchmark {
    private static final int COPY_BYTES = 16 << 20;

    @Param({"tcp", "local/ring"})
    public String path;

    @Param({"512", "4096", "65536"})
    public int blocks;

    private Bridge owner;
    private Bridge holder;
    private View source;
    private View destination;
    private Transfer transfer;

    @Setup
    public void connect() throws IOException {
        Options longEnough = Options.within(Duration.ofHours(1));
        owner = Bridge.start(Settings.defaults().paths(path).listen("127.0.0.1:0"));
        holder = Bridge.start(Settings.defaults().paths(path));
        source = owner.allocate(1, COPY_BYTES / blocks, blocks)
                .claim(Shuffled.ids(blocks, 1))
                .view();
        destination = holder.allocate(1, COPY_BYTES / blocks, blocks)
                .claim(Shuffled.ids(blocks, 2))
                .view();
        transfer = holder.open(owner.grantRead(longEnough.reusable(), source).ticket(), longEnough);
    }

    @TearDown
    public void close() {
        holder.close();
        owner.close();
    }

    @Benchmark
    public Outcome copy() {
        return Scale.succeeded(transfer.copy(transfer.part(0), destination));
    }

    @Benchmark
    public Outcome wholeRequest() {
        Grant grant = owner.grantRead(Options.defaults(), source);
        Scale.succeeded(holder.read(Ticket.decode(grant.ticket().encode()), destination));
        return Scale.succeeded(grant);
    }
}
