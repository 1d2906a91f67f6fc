package io.kvbridge.store.spi;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** How one folder of the disk tier moves its entries' bytes. Only the tier's own threads call. */
public interface DiskIo extends AutoCloseable {
    /**
     * Opens a file that exists, for reading and writing.
     *
     * @param direct whether to bypass the page cache. Addresses, sizes and positions are then multiples of 4,096
     */
    DataFile open(Path path, boolean direct) throws IOException;

    /** Called when nothing is in flight. */
    @Override
    void close();

    /**
     * An open file. A transfer never throws. It tells its {@link Completion} once, either before it returns or
     * through the executor.
     */
    interface DataFile extends AutoCloseable {
        void read(MemorySegment memory, long position, Executor executor, Completion completion);

        void write(MemorySegment memory, long position, Executor executor, Completion completion);

        /** Called when nothing is in flight on this file. */
        @Override
        void close() throws IOException;
    }

    /** Proof that the kernel has let go of a transfer's memory. */
    interface Completion {
        /** Without a failure, {@code bytes} were moved, which may be fewer than were asked for. */
        void completed(long bytes, @Nullable Throwable failure);
    }

    /** The service by which {@code kvbridge-store-uring} is found. */
    interface Provider {
        /** Throws, with the reason, if this machine does not allow it. */
        DiskIo start() throws IOException;
    }
}
