package io.kvbridge.benchmarks;

import static io.kvbridge.benchmarks.ScaleOwner.BLOCKS;
import static io.kvbridge.benchmarks.ScaleOwner.BLOCK_BYTES;
import static io.kvbridge.benchmarks.ScaleOwner.LONG;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** How a bridge copes with many peers, blocks, grants and leases, and with a small copy behind a large one. */
public final class Scale {
    private static final List<String> PARTS = List.of("peers", "connections", "latency", "growth", "lock", "pool");
    private static final List<String> TRANSPORTS = List.of("tcp", "local");
    private static final int ROUNDS = 5;
    private static final int BATCH_BLOCKS = 512;

    private Scale() {}

    public static void main(String[] arguments) throws Exception {
        List<String> parts = arguments.length == 0 ? PARTS : List.of(arguments);
        if (!PARTS.containsAll(parts)) {
            System.err.println("the parts are " + PARTS);
            System.exit(2);
        }
        for (String transport : TRANSPORTS) {
            try (ScaleOwner owner = new ScaleOwner()) {
                if (parts.contains("peers")) {
                    peers(owner, transport);
                }
                if (parts.contains("latency")) {
                    latency(owner, transport);
                }
                if (parts.contains("connections")) {
                    connections(owner, transport);
                }
            }
        }
        if (parts.contains("growth")) {
            Growth.run();
        }
        if (parts.contains("lock")) {
            LockUse.run();
        }
        if (parts.contains("pool")) {
            CrowdedPool.run();
        }
    }

    static Outcome succeeded(Operation operation) {
        Outcome outcome = operation.await();
        if (!outcome.succeeded()) {
            throw new IllegalStateException(outcome.toString());
        }
        return outcome;
    }

    static long liveHeapBytes() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }

    @SuppressWarnings("AnnotateFormatMethod") // that annotation would be a dependency
    static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }

    /** One holder, with its share of 1 GiB. */
    private record Peer(Bridge bridge, View view, Transfer transfer, int firstBlock) {
        static Peer connect(ScaleOwner owner, String transport, int firstBlock, int blocks) throws IOException {
            Bridge bridge = Bridge.start(Settings.defaults().paths(transport).option("io-threads", "1"));
            View view = bridge.allocate(1, BLOCK_BYTES, blocks)
                    .claim(Shuffled.ids(blocks, 2))
                    .view();
            return new Peer(bridge, view, bridge.open(owner.ticket, LONG), firstBlock);
        }

        Operation copy(int from, int to) {
            return transfer.copy(
                    transfer.part(0).blockRange(firstBlock + from, firstBlock + to), view.blockRange(from, to));
        }
    }

    private static List<Peer> connect(ScaleOwner owner, String transport, int count) throws IOException {
        List<Peer> peers = new ArrayList<>();
        while (peers.size() < count) {
            peers.add(Peer.connect(owner, transport, peers.size() * (BLOCKS / count), BLOCKS / count));
        }
        return peers;
    }

    private static void peers(ScaleOwner owner, String transport) throws Exception {
        List<Peer> one = connect(owner, transport, 1);
        List<Peer> many = connect(owner, transport, 64);
        double[] alone = new double[ROUNDS];
        double[] ratios = new double[ROUNDS];
        for (int round = -2; round < ROUNDS; round++) {
            int at = Math.max(0, round);
            alone[at] = totalRate(one);
            ratios[at] = totalRate(many) / alone[at];
        }
        print("%s: 64 peers reach %.2f of one peer's %.2f GB/s", transport, median(ratios), median(alone));
        Stream.concat(one.stream(), many.stream()).forEach(peer -> peer.bridge.close());
    }

    /** Each peer reads batches of 16 MiB, one at a time, for a second. */
    private static double totalRate(List<Peer> peers) {
        AtomicLong bytes = new AtomicLong();
        long start = System.nanoTime();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            peers.forEach(peer -> threads.execute(() -> {
                for (int from = 0;
                        System.nanoTime() - start < 1e9;
                        from = (from + BATCH_BLOCKS) % peer.view.blockCount()) {
                    bytes.addAndGet(
                            succeeded(peer.copy(from, from + BATCH_BLOCKS)).bytes());
                }
            }));
        }
        return (double) bytes.get() / (double) (System.nanoTime() - start);
    }

    private static void latency(ScaleOwner owner, String transport) throws IOException {
        Peer peer = connect(owner, transport, 1).getFirst();
        View small = peer.bridge.allocate(1, 4096, 1).claim(0).view();
        Part first = peer.transfer.part(0).blocks(0).bytes(0, 4096);
        LongStream.Builder samples = LongStream.builder();
        for (int round = -2 * ROUNDS; round < 2 * ROUNDS; round++) {
            Operation large = peer.copy(0, BLOCKS);
            while (large.poll().isEmpty()) {
                long start = System.nanoTime();
                succeeded(peer.transfer.copy(first, small));
                if (round >= 0) {
                    samples.add(System.nanoTime() - start);
                }
            }
            succeeded(large);
        }
        long[] sorted = samples.build().sorted().toArray();
        print(
                "%s: behind a 1 GiB copy, 4 KiB takes %.2f ms at the median and %.2f ms at p99 (%d copies)",
                transport, sorted[sorted.length / 2] / 1e6, sorted[sorted.length * 99 / 100] / 1e6, sorted.length);
        peer.bridge.close();
    }

    private static void connections(ScaleOwner owner, String transport) throws IOException {
        try (Bridge asking = Bridge.start(Settings.defaults())) {
            long threads = owner.ask(asking, "threads");
            double[] warm = connectAll(owner, asking, transport, 1000);
            double[] few = connectAll(owner, asking, transport, 100);
            double[] many = connectAll(owner, asking, transport, 1000);
            print(
                    "%s: 1,000 connected peers leave the owner with %.0f I/O threads, where it began with %d; they take"
                            + " %.1f times the time and %.1f times the owner's heap of 100 (%.2f s, %.1f KiB each)",
                    transport,
                    warm[2],
                    threads,
                    many[0] / few[0],
                    many[1] / few[1],
                    many[0] / 1e9,
                    many[1] / 1000 / 1024);
        }
    }

    /** Connects peers that each read a block; returns the time, the owner's added heap, and its I/O threads. */
    private static double[] connectAll(ScaleOwner owner, Bridge asking, String transport, int count)
            throws IOException {
        long heap = owner.ask(asking, "heap");
        long start = System.nanoTime();
        List<Peer> peers = new ArrayList<>();
        while (peers.size() < count) {
            peers.add(Peer.connect(owner, transport, peers.size(), 1));
            succeeded(peers.getLast().copy(0, 1));
        }
        peers.forEach(peer -> succeeded(peer.copy(0, 1)));
        double[] result = {System.nanoTime() - start, owner.ask(asking, "heap") - heap, owner.ask(asking, "threads")};
        peers.forEach(peer -> peer.bridge.close());
        return result;
    }
}
