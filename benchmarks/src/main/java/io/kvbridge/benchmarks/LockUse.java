package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.Statistics;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/** How often a copy takes each bridge's lock, and for what share of the time. Both bridges are in this JVM. */
final class LockUse {
    private static final long WARM_UP_NANOS = 8_000_000_000L;
    private static final long RUN_NANOS = 3_000_000_000L;

    private LockUse() {}

    static void run() throws IOException {
        for (String path : List.of("tcp", "local/ring")) {
            for (int scale : new int[] {1, 8}) {
                measure(path, 2048 * scale, 32768);
                measure(path, 65536 * scale, 256);
            }
        }
    }

    private static void measure(String path, int blocks, int blockBytes) throws IOException {
        try (Bridge owner = Bridge.start(Settings.defaults().paths(path).listen("127.0.0.1:0"));
                Bridge holder = Bridge.start(Settings.defaults().paths(path))) {
            View source = owner.allocate(1, blockBytes, blocks)
                    .claim(Shuffled.ids(blocks, 1))
                    .view();
            View destination = holder.allocate(1, blockBytes, blocks)
                    .claim(Shuffled.ids(blocks, 2))
                    .view();
            Transfer transfer =
                    holder.open(owner.grantRead(ScaleOwner.REUSABLE, source).ticket(), ScaleOwner.LONG);
            copyFor(WARM_UP_NANOS, transfer, destination);
            Reading ownerBefore = Reading.of(owner);
            Reading holderBefore = Reading.of(holder);
            int copies = copyFor(RUN_NANOS, transfer, destination);
            Scale.print(
                    "%s, %,d x %,d B: the source's lock is %s; the destination's is %s",
                    path,
                    blocks,
                    blockBytes,
                    Reading.of(owner).since(ownerBefore, copies),
                    Reading.of(holder).since(holderBefore, copies));
        }
    }

    private static int copyFor(long nanos, Transfer transfer, View destination) {
        int copies = 0;
        for (long start = System.nanoTime(); System.nanoTime() - start < nanos; copies++) {
            Scale.succeeded(transfer.copy(transfer.part(0), destination));
        }
        return copies;
    }

    private record Reading(long acquisitions, long heldNanos, long atNanos) {
        static Reading of(Bridge bridge) {
            Statistics now = bridge.statistics();
            return new Reading(now.lockAcquisitions(), now.lockHeld().toNanos(), System.nanoTime());
        }

        String since(Reading before, int copies) {
            return String.format(
                    Locale.ROOT,
                    "taken %.1f times a copy and held %.2f%% of the time",
                    (double) (acquisitions - before.acquisitions) / copies,
                    100.0 * (heldNanos - before.heldNanos) / (atNanos - before.atNanos));
        }
    }
}
