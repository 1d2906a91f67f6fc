package io.kvbridge.gpu.ipc;

import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One read. It waits for its source to be mapped, and is then a copy on the destination's device. */
final class Pull implements Completion {
    private final RunPairs runs;
    private final GpuDevice device;
    private final Completion completion;
    private final Consumer<Pull> beforeStopped;
    // Whichever comes first, the mapping or a cancel, decides whether the device ever sees the read.
    private final AtomicBoolean decided = new AtomicBoolean();
    private volatile boolean cancelled;
    private volatile Runnable cancelCopy = () -> {};

    Pull(RunPairs runs, GpuDevice device, Completion completion, Consumer<Pull> beforeStopped) {
        this.runs = runs;
        this.device = device;
        this.completion = completion;
        this.beforeStopped = beforeStopped;
    }

    void start(@Nullable PeerMemory source, @Nullable Throwable failure) {
        if (decided.getAndSet(true)) {
            return;
        }
        if (source == null) {
            Throwable cause = Objects.requireNonNull(failure);
            refuse("the peer's GPU memory could not be mapped: "
                    + Objects.requireNonNullElse(cause.getCause(), cause).getMessage());
            return;
        }
        RunCursor from;
        try {
            from = source.translate(runs.from());
        } catch (ProtocolException e) {
            refuse(String.valueOf(e.getMessage()));
            return;
        }
        cancelCopy = device.copy(new RunPairs(from, runs.to(), runs.remaining()), this);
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
        completion.stopped();
    }

    private void refuse(String cause) {
        failed(cause);
        stopped();
    }
}
