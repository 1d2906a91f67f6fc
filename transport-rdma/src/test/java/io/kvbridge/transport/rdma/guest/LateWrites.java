package io.kvbridge.transport.rdma.guest;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Faults while {@code tc netem} keeps the data of real reads on the wire. The reader marks each block the moment that it
 * has it back, and the mark must stay.
 */
final class LateWrites implements AutoCloseable {
    private static final int BYTES = 256 << 10;
    private static final int DELAY_MILLIS = 60;

    /** A block's mark is checked when this many later trials, each of at least one delay, have passed it. */
    private static final int BLOCKS = 8;

    private enum Fault {
        READER_CANCELS,
        READER_TIMES_OUT,
        SOURCE_CANCELS,
        SOURCE_TIMES_OUT,
        SOURCE_FROZEN,
        READER_FROZEN
    }

    /** A bridge, and how long its last whole read took. */
    private static final class Reader {
        final Bridge bridge;
        final Pool pool;
        int trials;
        Duration wholeRead;

        /** The small window makes a read last eight delays. */
        Reader(long forceAfterMillis) throws IOException {
            bridge = Bridge.start(Guest.settings(
                    Guest.READER_DEVICES,
                    "force-after-millis=" + forceAfterMillis,
                    "rdma.window-bytes=" + BYTES / 8,
                    "rdma.io-threads=2",
                    "rdma.read-bytes=8192"));
            pool = bridge.allocate(1, BYTES, BLOCKS);
        }
    }

    private final Source source;
    private final Reader forces = new Reader(1);
    private final Reader drains = new Reader(Guest.PATIENCE.toMillis());
    private final MemorySegment marked = Arena.ofAuto().allocate(BYTES).fill(Prompt.MARKER);
    private int lateWrites;

    LateWrites(Source source) throws IOException {
        this.source = source;
        Guest.netem(0, "delay " + DELAY_MILLIS + "ms");
        Guest.netem(1, "delay " + DELAY_MILLIS + "ms");
        for (Reader reader : List.of(forces, drains)) {
            IntStream.range(0, BLOCKS)
                    .forEach(block -> reader.pool.block(0, block).fill(Prompt.MARKER));
            readWhole(reader);
            readWhole(reader);
        }
    }

    /** Goes on until this many faults have struck in mid-copy and failed their read. */
    String soak(int faults) {
        Map<Fault, Integer> struck = new TreeMap<>();
        Fault[] all = Fault.values();
        int trials = 0;
        for (int done = 0; done < faults; trials++) {
            Guest.check(trials < 5 * faults + 20, "too few faults strike in mid-copy: " + struck);
            Fault fault = all[done % all.length];
            Reader reader = done / all.length % 2 == 0 ? forces : drains;
            if (strike(reader, fault, true)) {
                struck.merge(fault, 1, Integer::sum);
                if (++done % 100 == 0) {
                    System.err.println(done + " faults, " + lateWrites + " late writes");
                }
            } else {
                readWhole(reader);
            }
        }
        checkEveryMark();
        Guest.check(lateWrites == 0, lateWrites + " LATE WRITES");
        return faults + " faults in mid-copy (" + trials + " trials), no late write and no false success: " + struck;
    }

    /** The negative control: it takes each block back at the verdict, without waiting for the fence. */
    String withoutTheFence(int faults) {
        int trials = 0;
        while (lateWrites == 0 && trials < 10 * faults) {
            for (int i = 0; i < faults; i++, trials++) {
                strike(drains, Fault.READER_CANCELS, false);
            }
            checkEveryMark();
        }
        Guest.check(lateWrites > 0, "the negative control shows no late write, so the soak proves nothing");
        String seen = "without the fence, " + lateWrites + " of " + trials + " blocks were written late";
        lateWrites = 0;
        return seen;
    }

    @Override
    public void close() throws IOException {
        forces.bridge.close();
        drains.bridge.close();
        Guest.clearNetem(0);
        Guest.clearNetem(1);
    }

    private boolean strike(Reader reader, Fault fault, boolean fenced) {
        Duration midway = reader.wholeRead.multipliedBy(2).dividedBy(3);
        try (Read read = start(
                reader,
                fault == Fault.SOURCE_TIMES_OUT ? midway : Guest.PATIENCE,
                fault == Fault.READER_TIMES_OUT ? midway : Guest.PATIENCE)) {
            boolean midCopy = read.awaitFirstBytes();
            // The wire is empty just as a window lands, so the faults spread over the next window's flight.
            LockSupport.parkNanos(
                    Duration.ofMillis(reader.trials % 5 * DELAY_MILLIS / 5).toNanos());
            switch (fault) {
                case READER_CANCELS -> read.operation.cancel();
                case SOURCE_CANCELS -> source.revoke(reader.bridge);
                case READER_FROZEN -> source.revokeWhileReaderIsFrozen(reader.bridge);
                case SOURCE_FROZEN -> {
                    source.freeze(true);
                    read.operation.cancel();
                }
                case READER_TIMES_OUT, SOURCE_TIMES_OUT -> {}
            }
            Outcome outcome = fenced
                    ? read.await()
                    : read.operation.verdict().toCompletableFuture().join();
            read.block.fill(Prompt.MARKER);
            source.freeze(false);
            read.operation.await();
            return midCopy && !outcome.succeeded();
        }
    }

    private void readWhole(Reader reader) {
        try (Read read = start(reader, Guest.PATIENCE, Guest.PATIENCE)) {
            long start = System.nanoTime();
            read.awaitSuccess();
            reader.wholeRead = Duration.ofNanos(System.nanoTime() - start);
            read.block.fill(Prompt.MARKER);
        }
    }

    private Read start(Reader reader, Duration grantTimeout, Duration readTimeout) {
        int block = reader.trials++ % BLOCKS;
        checkMark(reader, block);
        Source.Granted granted = source.grant(reader.bridge, BYTES, grantTimeout);
        return new Read(
                reader.bridge,
                reader.pool,
                block,
                granted,
                Options.within(readTimeout).requirePath("rdma"));
    }

    /** A whole read goes behind everything that is still on the wire. */
    private void checkEveryMark() {
        for (Reader reader : List.of(forces, drains)) {
            readWhole(reader);
            IntStream.range(0, BLOCKS).forEach(block -> checkMark(reader, block));
        }
    }

    private void checkMark(Reader reader, int block) {
        MemorySegment bytes = reader.pool.block(0, block);
        lateWrites += bytes.mismatch(marked) < 0 ? 0 : 1;
        bytes.fill(Prompt.MARKER);
    }
}
