package io.kvbridge.transport.rdma;

import com.sun.management.ThreadMXBean;
import io.kvbridge.doubles.Cc;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What posting and polling cost per work request against a provider that does nothing, beside {@code post_cost.c} doing
 * the same. Run it in the module's folder. It times the whole of a pull, from the call to the completion.
 */
final class PostCost {
    private static final int PLANES = 256;
    private static final int BLOCKS = 4096;

    record Round(double nanosPerRead, long allocatedBytes) {}

    private final Pair pair;
    private final Runs from;
    private final Runs to;

    /** The provider touches no byte, so the pools are addresses only. */
    PostCost(Pair pair, long blockBytes) {
        this.pair = pair;
        from = shuffled(1L << 44, blockBytes, 1);
        to = shuffled(1L << 45, blockBytes, 2);
    }

    public static void main(String[] arguments) throws IOException {
        VerbsDouble.reset(Path.of("/nonexistent"), "");
        VerbsDouble.set("idle", 1);
        Path library = VerbsDouble.load().file();
        String baseline = library.resolveSibling("post_cost").toString();
        Cc.run("verbs", List.of("-O2", "-o", baseline, "src/test/c/post_cost.c", library.toString()));
        Map<String, String> options = Pair.options("devices=double0", "spin-micros=1000");
        for (long blockBytes : new long[] {4096, 32768}) {
            try (Puller source = (Puller) new RdmaProvider().start(options);
                    Puller reader = (Puller) new RdmaProvider().start(options)) {
                PostCost cost = new PostCost(new Pair(source, reader), blockBytes);
                double[] java = new double[9];
                double[] c = new double[9];
                long allocated = 0;
                cost.medianOf(200);
                for (int turn = 0; turn < java.length; turn++) {
                    Round round = cost.medianOf(31);
                    java[turn] = round.nanosPerRead();
                    allocated = Math.max(allocated, round.allocatedBytes());
                    Process run = new ProcessBuilder(baseline, Long.toString(blockBytes)).start();
                    c[turn] = Double.parseDouble(
                            run.inputReader(StandardCharsets.UTF_8).readLine());
                }
                Arrays.sort(java);
                Arrays.sort(c);
                System.out.printf(
                        "simulated, %d-byte blocks: kvbridge %.2f ns a work request, C %.2f ns, ratio %.2f; %d bytes allocated a pull%n",
                        blockBytes, java[4], c[4], java[4] / c[4], allocated);
            }
        }
    }

    Round measure() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long[] io = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("kvbridge-rdma-io"))
                .mapToLong(Thread::threadId)
                .toArray();
        long allocated = LongStream.of(threads.getThreadAllocatedBytes(io)).sum();
        long reads = VerbsDouble.count("reads");
        try {
            byte[] key = pair.registration(pair.source, from.memory()).key();
            long start = System.nanoTime();
            Heard heard = pair.pull(from, key, to);
            Await.until("the pull stops", heard::isStopped);
            if (heard.failure != null) {
                throw new IOException(heard.failure);
            }
            return new Round(
                    (heard.stopNanos - start) / (double) (VerbsDouble.count("reads") - reads),
                    LongStream.of(threads.getThreadAllocatedBytes(io)).sum() - allocated);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Round medianOf(int rounds) {
        return Stream.generate(this::measure)
                .limit(rounds)
                .sorted(Comparator.comparingDouble(Round::nanosPerRead))
                .toList()
                .get(rounds / 2);
    }

    private static Runs shuffled(long address, long blockBytes, int seed) {
        List<Memory.Area> planes = IntStream.range(0, PLANES)
                .mapToObj(plane -> new Memory.Area(address + blockBytes * BLOCKS * plane, blockBytes, blockBytes, null))
                .toList();
        List<Integer> ids = new ArrayList<>(IntStream.range(0, BLOCKS).boxed().toList());
        Collections.shuffle(ids, new Random(seed));
        return new Runs(
                new Memory(Blocks.HOST, 1, BLOCKS, planes),
                planes,
                ids.stream().mapToInt(id -> id).toArray(),
                0,
                BLOCKS,
                null);
    }
}
