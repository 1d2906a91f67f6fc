package io.kvbridge.gpu.device;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Result;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the driver calls that are not part of a copy. A context belongs to an OS thread, so a platform thread
 * enters it and calls for itself. A virtual thread could migrate or pin its carrier, so another thread calls for
 * it.
 */
public final class DriverCalls {
    private static final Shortage.Step<KeptObjects, RuntimeException> FREE = KeptObjects::free;
    private static final Logger LOG = LoggerFactory.getLogger(DriverCalls.class);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final DeviceThread thread;

    // Four threads, because freeing and synchronizing wait for all the engine's work, and gates and flushes must not.
    private final TaskThread gateCaller = new TaskThread("kvbridge-gpu-gate");
    private final TaskThread slowCaller = new TaskThread("kvbridge-gpu-call");
    private final TaskThread flusher = new TaskThread("kvbridge-gpu-flush");
    private final TaskThread synchronizer = new TaskThread("kvbridge-gpu-synchronize");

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
        return call(call, slowCaller);
    }

    public void run(Action action) throws IOException {
        call(driver -> {
            action.run(driver);
            return true;
        });
    }

    /** From within a call: takes over what it has made, to be freed later, even after the device has closed. */
    public Kept keep(Undo undo) {
        return new KeptObjects(undo);
    }

    /** Records a gate's event, and has it watched. If it throws, neither was done. */
    void gate(Gates.Pending gate, Call<Driver.Event> mark) throws IOException {
        call(
                driver -> {
                    gate.event = mark.call(driver);
                    thread.watch(gate);
                    return true;
                },
                gateCaller);
    }

    void flush(Completion completion) {
        flusher.execute(new Task(() -> prove(Driver::flushRdmaWrites, completion)));
    }

    void synchronize(Completion completion) {
        synchronizer.execute(new Task(() -> prove(Captures::synchronize, completion)));
    }

    /** An error may pass, as when a graph was being captured, so it tries until the device is closed. */
    private void prove(Action wait, Completion completion) {
        for (boolean told = false; ; told = true) {
            try {
                run(wait);
                completion.stopped();
                return;
            } catch (IOException noProof) {
                if (!told) {
                    completion.failed(Shortage.describe(noProof));
                }
                if (noProof instanceof UnavailableException || thread.closed()) {
                    return;
                }
                LockSupport.parkNanos(RETRY_NANOS);
            }
        }
    }

    private <T> T call(Call<T> call, TaskThread standIn) throws IOException {
        if (!thread.retainIfOpen()) {
            throw new IOException(DeviceThread.CLOSED);
        }
        try {
            return onPlatformThread(call, standIn);
        } finally {
            thread.release();
        }
    }

    private <T> T onPlatformThread(Call<T> call, TaskThread standIn) throws IOException {
        if (!Thread.currentThread().isVirtual()) {
            return inContext(call);
        }
        Result<T> result = new Result<>();
        standIn.execute(new Task(() -> {
            try {
                result.succeed(inContext(call));
            } catch (IOException | RuntimeException | Error e) {
                result.fail(e);
            }
        }));
        return result.await();
    }

    private <T> T inContext(Call<T> call) throws IOException {
        try (Driver.Scope _ = thread.driver().enter()) {
            return call.call(thread.driver());
        }
    }

    private final class KeptObjects implements Kept {
        private final Undo made;
        private boolean freed;

        KeptObjects(Undo undo) {
            made = undo.keep();
            thread.retain();
        }

        @Override
        public synchronized void close() {
            if (!freed) {
                Shortage.outlast(this, FREE);
                freed = true;
                thread.release();
            }
        }

        private void free() {
            try {
                onPlatformThread(
                        _ -> {
                            made.close();
                            return true;
                        },
                        slowCaller);
            } catch (IOException e) {
                LOG.warn("GPU memory was not freed: {}", e.getMessage());
            }
        }
    }
}
