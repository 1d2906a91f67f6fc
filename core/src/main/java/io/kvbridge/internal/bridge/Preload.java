package io.kvbridge.internal.bridge;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;

/**
 * Initializes, as a bridge starts, the classes that it would otherwise first meet in the middle of a transfer.
 * If a static initializer runs out of heap or descriptors, its class stays broken for the life of the JVM.
 */
final class Preload {
    /** The classes under {@code io.kvbridge} that have a static initializer. A test keeps the list complete. */
    static final List<String> CLASSES = List.of(
            "Reason",
            "fencing.Access$Kind",
            "fencing.Fate$State",
            "fencing.Stripes",
            "internal.bridge.Shutdown",
            "internal.device.HostDevice",
            "internal.device.OpenGpu",
            "internal.device.PlaneAt",
            "internal.holder.CopyOp",
            "internal.holder.LinkEnd",
            "internal.holder.PathChooser",
            "internal.io.Chunk$Move",
            "internal.io.Connection$State",
            "internal.io.PemFiles",
            "internal.io.TlsLine$1",
            "internal.lock.HeapReserve",
            "internal.lock.Log",
            "internal.memory.LeaseImpl",
            "internal.memory.Region",
            "internal.memory.Stagings$Purpose",
            "internal.observe.LiveSeries",
            "internal.op.Operations",
            "internal.op.OptionWarnings$Use",
            "internal.owner.Admission",
            "internal.owner.IncomingRequests",
            "internal.owner.PendingHandshakes",
            "internal.route.Route$State",
            "internal.value.Address",
            "internal.value.GrantTicket",
            "internal.value.Limits",
            "internal.value.OptionsImpl",
            "internal.value.PathFilter",
            "internal.value.Result",
            "internal.value.Result$Retry",
            "internal.value.SettingsImpl",
            "internal.wire.Capability",
            "internal.wire.ChunkFormat",
            "internal.wire.FrameType",
            "internal.wire.Handshake$Awaiting",
            "spi.RawCopy",
            "spi.RunCopier",
            "spi.Runs");

    private static volatile boolean done;

    private Preload() {}

    static void run() throws IOException {
        if (done) {
            return;
        }
        try {
            for (String name : CLASSES) {
                Class.forName("io.kvbridge." + name);
            }
            // If the heap is full as the JDK wakes a virtual thread, it tries again, but only after loading this class
            // for another catch clause. That would fail too, and the thread would never wake.
            Class.forName(RejectedExecutionException.class.getName());
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
        // The JDK's own initializers behind sockets and callbacks.
        SocketChannel.open().close();
        CompletableFuture.completedFuture(true).join();
        var _ = Thread.ofVirtual().unstarted(() -> {});
        done = true;
    }
}
