package io.kvbridge.transport.rdma.guest;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Transfer;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;

/** Large reads through the public API over one link, by turns with {@code ib_read_bw}. */
final class Bandwidth {
    private static final int BLOCKS = 64;
    private static final int BLOCK_BYTES = 1 << 20;
    private static final int COPIES = 2;
    private static final int TURNS = 5;

    private Bandwidth() {}

    static String compare(Source source) throws IOException {
        double[] ours = new double[TURNS];
        double[] onePair = new double[TURNS];
        double[] twoPairs = new double[TURNS];
        try (Bridge reader = Bridge.start(Guest.settings("rxe1"));
                Lease blocks =
                        reader.allocate(1, BLOCK_BYTES, BLOCKS).lease(BLOCKS).orElseThrow();
                Transfer transfer = reader.open(
                        source.grantPool(reader, BLOCKS, BLOCK_BYTES),
                        Options.within(Duration.ofHours(1)).requirePath("rdma"))) {
            megabytesPerSecond(transfer, blocks);
            for (int turn = 0; turn < TURNS; turn++) {
                ours[turn] = megabytesPerSecond(transfer, blocks);
                onePair[turn] = ibReadBw(1);
                twoPairs[turn] = ibReadBw(2);
            }
        }
        return "kvbridge %.1f MB/s; ib_read_bw %.1f on one queue pair and %.1f on two; ratio to the better %.2f"
                .formatted(
                        median(ours),
                        median(onePair),
                        median(twoPairs),
                        median(ours) / Math.max(median(onePair), median(twoPairs)));
    }

    private static double megabytesPerSecond(Transfer transfer, Lease blocks) {
        long start = System.nanoTime();
        for (int copy = 0; copy < COPIES; copy++) {
            Outcome outcome = transfer.copy(transfer.part(0), blocks.view()).await();
            Guest.check(outcome.succeeded(), "a copy failed: " + outcome);
        }
        return 1e3 * COPIES * BLOCKS * BLOCK_BYTES / (System.nanoTime() - start);
    }

    private static double ibReadBw(int queuePairs) throws IOException {
        String command = "ib_read_bw -F -x 1 --report_gbits --output=bandwidth -s " + BLOCK_BYTES + " -q " + queuePairs
                + " -n " + COPIES * BLOCKS / queuePairs + " -d ";
        Process server = new ProcessBuilder((command + "rxe0").split(" ", -1)).start();
        try {
            while (Guest.run("ss -Hltn sport = 18515").isBlank()) {
                Guest.check(server.isAlive(), "the server of ib_read_bw has ended");
            }
            return Double.parseDouble(Guest.run(command + "rxe1 127.0.0.1")
                            .lines()
                            .toList()
                            .getLast())
                    * 1000
                    / 8;
        } finally {
            server.destroy();
            server.onExit().join();
        }
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
