package io.kvbridge.gpu.ipc;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** One read. It waits for its source to be mapped, and is then a copy on the destination's device. */
final class IpcRead implements Completion {
    final Task start = new Task(this::start);
    final Runnable cancel = this::cancel;

    private final RunPairs runs;
    final PeerMapping source;
    private final GpuDevice device;
    private final Completion completion;
    private final Consumer<IpcRead> beforeStopped;
    // Whichever comes first, the mapping or a cancel, decides whether the device ever sees the read.
    private final AtomicBoolean decided = new AtomicBoolean();
    private volatile boolean cancelled;
    private volatile Runnable cancelCopy = Task.NOTHING;

    IpcRead(
            RunPairs runs,
            PeerMapping source,
            GpuDevice device,
            Completion completion,
            Consumer<IpcRead> beforeStopped) {
        this.runs = runs;
        this.source = source;
        this.device = device;
        this.completion = completion;
        this.beforeStopped = beforeStopped;
    }

    private void start() {
        if (decided.getAndSet(true)) {
            return;
        }
        RunPairs here;
        try {
            here = new RunPairs(source.memory().translate(runs.from()), runs.to(), runs.remaining());
        } catch (IOException | RuntimeException | Error e) {
            refuse(Shortage.describe(e));
            return;
        }
        cancelCopy = device.copy(here, this);
        if (cancelled) {
            cancelCopy.run();
        }
    }

    void cancel() {
        cancelled = true;
        if (decided.getAndSet(true)) {
            cancelCopy.run();
        } else {
            refuse("the read was cancelled");
        }
    }

    @Override
    public void failed(String cause) {
        completion.failed(cause);
    }

    @Override
    public void stopped() {
        beforeStopped.accept(this);
        source.release();
        completion.stopped();
    }

    private void refuse(String cause) {
        failed(cause);
        stopped();
    }
}
