package io.kvbridge.gpu.qualify;

import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import java.io.IOException;
import java.util.Arrays;

/**
 * Times a copy against one plain copy of as many bytes. They take turns, so that both meet the same clocks and
 * load.
 */
final class Race {
    private static final int ROUNDS = 15;
    private static final int MAX_WARM_UP_ROUNDS = 200;
    private static final long WARM_UP_NANOS = 2_000_000_000;

    /** One whole copy, to its proof. */
    interface Contender {
        void copy() throws IOException;
    }

    private Race() {}

    static GpuBenchmarks.Result run(
            String name, GpuDevice device, long from, long to, long bytes, boolean acrossBus, Contender ours)
            throws IOException {
        WorkQueue queue = device.calls().call(Driver::newQueue);
        long[] plainNanos = new long[ROUNDS];
        long[] ourNanos = new long[ROUNDS];
        try (Undo undo = new Undo()) {
            undo.add(() -> device.calls().run(_ -> queue.close()));
            long start = System.nanoTime();
            for (int i = 0; i < MAX_WARM_UP_ROUNDS && System.nanoTime() - start < WARM_UP_NANOS; i++) {
                ours.copy();
            }
            for (int round = 0; round < ROUNDS; round++) {
                plainNanos[round] = device.calls()
                        .call(_ -> time(() -> {
                            if (acrossBus) {
                                queue.copyAcrossBus(from, to, bytes);
                            } else {
                                queue.copy(from, to, bytes);
                            }
                            Proof.ofQueue(queue);
                        }));
                ourNanos[round] = time(ours);
            }
        }
        return new GpuBenchmarks.Result(
                name,
                bytes,
                (double) bytes / median(ourNanos),
                (double) bytes / median(plainNanos),
                device.simulated());
    }

    private static long time(Contender contender) throws IOException {
        long start = System.nanoTime();
        contender.copy();
        return System.nanoTime() - start;
    }

    private static long median(long[] nanos) {
        Arrays.sort(nanos);
        return nanos[nanos.length / 2];
    }
}
