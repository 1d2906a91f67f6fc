package io.kvbridge.internal.route.pull;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Has a device copy a probe's value into its cell, or out of it. Reporting to it needs no heap. */
final class CellCopy implements Completion {
    private final Staging.Window cell;
    private final long value;
    private final boolean intoCell;
    private final Monitor monitor;
    private final Runnable reportFailure;
    private final Runnable reportStopped;
    private volatile @Nullable String failure;
    private volatile @Nullable MemorySegment scratch;

    /** Both are steps. {@code onStopped} is given the value that was copied. */
    CellCopy(
            Monitor monitor,
            Staging.Window cell,
            long value,
            boolean intoCell,
            Consumer<String> onFailure,
            LongConsumer onStopped) {
        this.monitor = monitor;
        this.cell = cell;
        this.value = value;
        this.intoCell = intoCell;
        reportFailure = () -> onFailure.accept(Objects.requireNonNull(failure));
        reportStopped = () -> onStopped.accept(scratch == null ? 0 : scratch.get(ValueLayout.JAVA_LONG, 0));
    }

    void start(Device host) {
        monitor.inOrder(() -> {
            boolean deviceWasCalled = false;
            try {
                RunPairs pairs = pairs(host);
                deviceWasCalled = true;
                var _ = cell.region.memory.device().copy(pairs, this);
            } catch (Throwable e) {
                failed("the copy of its value could not be started");
                if (!deviceWasCalled) {
                    stopped();
                }
            }
        });
    }

    private RunPairs pairs(Device host) {
        MemorySegment segment = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_LONG, value);
        scratch = segment;
        RunCursor here = Runs.flat(Memory.flat(host, 0, segment.address(), Long.BYTES, segment), 0, Long.BYTES)
                .cursor(0);
        RunCursor there = cell.runs(Long.BYTES).cursor(0);
        return intoCell ? new RunPairs(here, there, Long.BYTES) : new RunPairs(there, here, Long.BYTES);
    }

    @Override
    public void failed(String cause) {
        failure = cause;
        monitor.run(reportFailure);
    }

    @Override
    public void stopped() {
        monitor.run(reportStopped);
    }
}
