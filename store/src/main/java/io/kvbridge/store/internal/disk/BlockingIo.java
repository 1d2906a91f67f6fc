package io.kvbridge.store.internal.disk;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.kvbridge.store.spi.DiskIo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Executor;

/**
 * Moves bytes on the calling thread. An interrupt would close the file, so the tier never interrupts its
 * threads.
 */
final class BlockingIo implements DiskIo {
    /** What direct I/O asks of addresses, sizes and positions. */
    static final int ALIGNMENT = 4096;

    private static final OpenOption DIRECT = directOption();

    /** Whether the file system of this file takes direct I/O at our alignment. */
    static boolean takesDirectIo(Path file) {
        try (Arena arena = Arena.ofConfined();
                FileChannel channel = FileChannel.open(file, READ, DIRECT)) {
            channel.read(arena.allocate(ALIGNMENT, ALIGNMENT).asByteBuffer(), 0);
            return true;
        } catch (IOException | UnsupportedOperationException refused) {
            return false;
        }
    }

    @Override
    public DataFile open(Path path, boolean direct) throws IOException {
        return new Channel(direct ? FileChannel.open(path, READ, WRITE, DIRECT) : FileChannel.open(path, READ, WRITE));
    }

    @Override
    public void close() {}

    /** Naming the class in the source draws a warning from javac that cannot be turned off. */
    private static OpenOption directOption() {
        try {
            return (OpenOption) Objects.requireNonNull(Class.forName("com.sun.nio.file.ExtendedOpenOption")
                    .getField("DIRECT")
                    .get(null));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the disk tier needs the JDK's module jdk.unsupported", e);
        }
    }

    private record Channel(FileChannel channel) implements DataFile {
        @Override
        public void read(MemorySegment memory, long position, Executor executor, Completion completion) {
            move(true, memory, position, completion);
        }

        @Override
        public void write(MemorySegment memory, long position, Executor executor, Completion completion) {
            move(false, memory, position, completion);
        }

        private void move(boolean reading, MemorySegment memory, long position, Completion completion) {
            int moved = 0;
            Throwable failure = null;
            try {
                ByteBuffer buffer = memory.asByteBuffer();
                moved = reading ? channel.read(buffer, position) : channel.write(buffer, position);
            } catch (IOException | RuntimeException | Error e) {
                failure = e;
            }
            completion.completed(Math.max(moved, 0), failure);
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }
}
