package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the driver calls that are not part of a copy. A context belongs to an OS thread, so a platform thread enters it
 * and calls for itself, while a virtual thread, which could migrate or pin its carrier, has another call for it.
 */
public final class DriverCalls {
    private static final Logger LOG = LoggerFactory.getLogger(DriverCalls.class);
    private static final int STAND_INS = 4;
    private static final long IDLE_MILLIS = 500;

    private final DeviceThread thread;
    private final Executor standIns = onDemand("call", STAND_INS);
    // Apart from each other and from the rest, since synchronizing waits for all the engine's work.
    private final Executor flusher = onDemand("flush", 1);
    private final Executor synchronizer = onDemand("synchronize", 1);

    /** Driver calls that give a result. */
    public interface Call<T> {
        T call(Driver driver) throws IOException;
    }

    /** Driver calls that give none. */
    public interface Action {
        void run(Driver driver) throws IOException;
    }

    /** Something that keeps the device's context alive until it is freed. */
    public interface Kept extends AutoCloseable {
        /** It may block. If the driver refuses, that is logged, and the thing leaks. */
        @Override
        void close();
    }

    DriverCalls(DeviceThread thread) {
        this.thread = thread;
    }

    /** It may block, and an interrupt does not cut it short. */
    public <T> T call(Call<T> call) throws IOException {
        if (!thread.retainIfOpen()) {
            throw new IOException(DeviceThread.CLOSED);
        }
        return callAndRelease(call);
    }

    public void run(Action action) throws IOException {
        call(driver -> {
            action.run(driver);
            return true;
        });
    }

    /** From within a call: arranges for something that it made to be freed, even after the device has closed. */
    public Kept keep(Undo.Step free) {
        thread.retain();
        AtomicBoolean freed = new AtomicBoolean();
        return () -> {
            try {
                if (!freed.getAndSet(true)) {
                    callAndRelease(_ -> {
                        free.run();
                        return true;
                    });
                }
            } catch (IOException e) {
                LOG.warn("GPU memory was not freed: {}", e.getMessage());
            }
        };
    }

    void flush(Completion completion) {
        flusher.execute(() -> prove(Driver::flushRdmaWrites, completion));
    }

    void synchronize(Completion completion) {
        synchronizer.execute(() -> prove(Driver::synchronize, completion));
    }

    /** Waits, through interrupts, for work on another thread, and throws what that threw. */
    static <T> T join(CompletableFuture<T> work) throws IOException {
        try {
            return work.join();
        } catch (CompletionException e) {
            switch (e.getCause()) {
                case IOException cause -> throw cause;
                case RuntimeException cause -> throw cause;
                case null, default -> throw e;
            }
        }
    }

    private void prove(Action wait, Completion completion) {
        try {
            run(wait);
        } catch (IOException noProof) {
            completion.failed(String.valueOf(noProof.getMessage()));
            return;
        }
        completion.stopped();
    }

    private <T> T callAndRelease(Call<T> call) throws IOException {
        try {
            if (!Thread.currentThread().isVirtual()) {
                return inContext(call);
            }
            return join(CompletableFuture.supplyAsync(
                    () -> {
                        try {
                            return inContext(call);
                        } catch (IOException e) {
                            throw new CompletionException(e);
                        }
                    },
                    standIns));
        } finally {
            thread.release();
        }
    }

    private <T> T inContext(Call<T> call) throws IOException {
        try (Driver.Scope _ = thread.driver().enter()) {
            return call.call(thread.driver());
        }
    }

    private static Executor onDemand(String name, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                IDLE_MILLIS,
                TimeUnit.MILLISECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform().daemon().name("kvbridge-gpu-" + name).factory());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }
}
