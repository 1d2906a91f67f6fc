package io.kvbridge.internal.bridge;

import io.kvbridge.spi.ClassWalk;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.PageLender;
import io.kvbridge.spi.PeerMemory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Retry;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** Prepares, as a bridge starts, the code that it would otherwise first meet in the middle of a shortage. */
final class Preload {
    private static @Nullable ClassWalk walk;

    private Preload() {}

    static synchronized void run() throws IOException {
        if (walk != null) {
            return;
        }
        // The JDK's own initializers behind sockets and callbacks.
        SocketChannel.open().close();
        CompletableFuture.completedFuture(true).join();
        var _ = Thread.ofVirtual().unstarted(() -> {});
        // Libc.link initializes its own classes, and only where native access is enabled.
        walk = ClassWalk.from(
                roots(), Preload::followed, type -> !type.getPackageName().endsWith(".libc"));
    }

    /** A test checks that they lead to every class of the core. */
    static List<Class<?>> roots() {
        // If the heap is full as the JDK wakes a virtual thread, it tries again, but only after loading the last of
        // these for another catch clause. That would fail too, and the thread would never wake.
        return List.of(
                Startup.class,
                Survey.class,
                ExitWatch.class,
                PageLender.class,
                PeerMemory.class,
                ProcessIdentity.class,
                Retry.class,
                RejectedExecutionException.class);
    }

    /** The Flight Recorder's events are slow to load, and few processes record. */
    static boolean followed(String name) {
        return name.startsWith("io.kvbridge.") && !name.contains(".Flight$");
    }
}
