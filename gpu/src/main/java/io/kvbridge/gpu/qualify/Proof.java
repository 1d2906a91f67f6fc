package io.kvbridge.gpu.qualify;

import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** Waits for the end of work on a device. */
final class Proof implements Completion {
    private static final long LIMIT_SECONDS = 120;

    private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

    @Override
    public void failed(String cause) {
        stopped.completeExceptionally(new IOException(cause));
    }

    @Override
    public void stopped() {
        stopped.complete(true);
    }

    static void ofCopy(Device device, Runs from, Runs to) throws IOException {
        Proof proof = new Proof();
        device.copy(new RunPairs(from.cursor(0), to.cursor(0), from.bytes()), proof);
        proof.await();
    }

    /** Marks a queue, and spins until the mark is done. It is called in the device's context. */
    static void ofQueue(WorkQueue queue) throws IOException {
        queue.mark();
        for (long start = System.nanoTime(); !queue.done(); Thread.onSpinWait()) {
            if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(LIMIT_SECONDS)) {
                throw new IOException("a plain copy did not end within " + LIMIT_SECONDS + " s");
            }
        }
    }

    void await() throws IOException {
        try {
            stopped.orTimeout(LIMIT_SECONDS, TimeUnit.SECONDS).join();
        } catch (CompletionException e) {
            throw new IOException("work on the device did not succeed: " + e.getCause(), e);
        }
    }
}
