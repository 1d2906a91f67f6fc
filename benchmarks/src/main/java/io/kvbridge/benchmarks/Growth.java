package io.kvbridge.benchmarks;

import com.sun.management.ThreadMXBean;
import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * The time and the allocation that more blocks in a request, more live grants, or more partial copies cost.
 */
final class Growth {
    private static final int ROUNDS = 15;
    private static final int MOST_BLOCKS = 1_000_000;
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private Growth() {}

    static void run() throws IOException {
        try (Bridge owner =
                        Bridge.start(Settings.defaults().listen("127.0.0.1:0").paths("tcp"));
                Bridge holder = Bridge.start(Settings.defaults().paths("tcp"))) {
            Pool source = owner.allocate(4, 256, MOST_BLOCKS);
            Pool destination = holder.allocate(4, 256, MOST_BLOCKS);
            int[] ids = Shuffled.ids(MOST_BLOCKS, 1);
            compare("blocks in a request", 20_000, 10, blocks -> {
                Lease there = source.claim(Arrays.copyOf(ids, blocks));
                Lease here = destination.claim(Arrays.copyOf(ids, blocks));
                Grant grant = owner.grantRead(ScaleOwner.REUSABLE, there.view());
                Scale.succeeded(holder.read(grant.ticket(), here.view()));
                grant.cancel();
                grant.await();
                there.close();
                here.close();
            });
            compare("live grants that share a prefix", 2_000, 10, count -> {
                List<Grant> grants = new ArrayList<>();
                for (int own = 16; grants.size() < count; own += 16) {
                    int[] blocks = Arrays.copyOf(ids, 32);
                    System.arraycopy(ids, own, blocks, 16, 16);
                    try (Lease prompt = source.claim(blocks)) {
                        grants.add(owner.grantRead(ScaleOwner.REUSABLE, prompt.view()));
                    }
                }
                grants.forEach(Grant::cancel);
            });
            partialCopies(owner, holder);
        }
    }

    /** Fills a write grant of 32 planes, one plane of one block at a time and in shuffled order. */
    private static void partialCopies(Bridge owner, Bridge holder) {
        int planes = 32;
        Pool destination = owner.allocate(planes, 256, 1024);
        View piece = holder.allocate(1, 256, 1).claim(0).view();
        compare("partial copies into one grant", 2048, 8, copies -> {
            try (Lease slots = destination.lease(copies / planes).orElseThrow()) {
                Grant grant = owner.grantWrite(ScaleOwner.REUSABLE, slots.view());
                Transfer transfer = holder.open(grant.ticket(), ScaleOwner.LONG);
                for (int at : Shuffled.ids(copies, 1)) {
                    var _ = transfer.copy(
                            piece, transfer.part(0).blocks(at / planes).planes(at % planes));
                }
                Scale.succeeded(transfer.finish());
                Scale.succeeded(grant);
            }
        });
    }

    private static void compare(String what, int few, int factor, IntConsumer load) {
        double[] times = new double[ROUNDS];
        double[] heaps = new double[ROUNDS];
        for (int round = -ROUNDS; round < ROUNDS; round++) {
            double[] small = measure(load, few);
            double[] large = measure(load, factor * few);
            times[Math.max(0, round)] = large[0] / small[0];
            heaps[Math.max(0, round)] = large[1] / small[1];
        }
        Scale.print(
                "%,d %s take %.1f times the time and allocate %.1f times the heap of %,d",
                factor * few, what, Scale.median(times), Scale.median(heaps), few);
    }

    private static double[] measure(IntConsumer load, int size) {
        System.gc();
        long allocated = THREADS.getTotalThreadAllocatedBytes();
        long start = System.nanoTime();
        load.accept(size);
        return new double[] {System.nanoTime() - start, THREADS.getTotalThreadAllocatedBytes() - allocated};
    }
}
