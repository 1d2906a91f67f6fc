package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Memory that two processes share. It has no name in any file system, so it goes when they do, however they end; the
 * second opens it through the first's descriptor, which only a process of the same user may.
 */
@SuppressWarnings("MustBeClosedChecker") // close() closes the arena
final class SharedFile implements AutoCloseable {
    private static final int TICKET_BYTES = Integer.BYTES + 2 * Long.BYTES;

    private final Arena arena;
    private final UUID name;
    private final AtomicInteger descriptor = new AtomicInteger(-1);
    private MemorySegment memory = MemorySegment.NULL;

    private SharedFile(UUID name, Arena arena) {
        this.name = name;
        this.arena = arena;
    }

    /** Throws if this process cannot make one. The arena is confined, since closing a shared one stops every thread in turn. */
    static void checkCanCreate(long bytes) throws IOException {
        create(bytes, Arena.ofConfined()).close();
    }

    static SharedFile create(long bytes) throws IOException {
        return create(bytes, Arena.ofShared());
    }

    private static SharedFile create(long bytes, Arena arena) throws IOException {
        SharedFile file = new SharedFile(UUID.randomUUID(), arena);
        file.descriptor.set(Libc.sealedMemoryFile(file.label(), bytes));
        try {
            return file.map(Path.of("/proc/self/fd/" + file.descriptor), bytes);
        } catch (RuntimeException | Error e) {
            file.close();
            throw e;
        }
    }

    /** Opens what another process made, from the {@link #offer} that it sent. */
    static SharedFile open(long pid, ByteBuffer offer, long bytes) throws IOException {
        if (offer.remaining() < TICKET_BYTES) {
            throw new IOException("the peer's description of its ring is cut short");
        }
        Path path = Path.of("/proc/" + pid + "/fd/" + offer.getInt());
        SharedFile file = new SharedFile(new UUID(offer.getLong(), offer.getLong()), Arena.ofShared());
        try {
            // Whatever else a peer might name, such as a real file, must never be mapped and written to.
            if (!Files.readSymbolicLink(path).toString().equals("/memfd:" + file.label() + " (deleted)")) {
                throw new IOException("the peer's descriptor is not its ring");
            }
            return file.map(path, bytes);
        } catch (AccessDeniedException e) {
            throw new UnavailableException("the peer's shared memory cannot be opened; run both as the same user");
        }
    }

    private SharedFile map(Path path, long bytes) throws IOException {
        // An interrupt would close the channel, and the caller may be any thread that is driving a bridge.
        boolean interrupted = Thread.interrupted();
        try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            if (channel.size() != bytes) {
                throw new IOException("the ring has " + channel.size() + " bytes, and not " + bytes);
            }
            memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
            return this;
        } catch (IOException | RuntimeException | Error e) {
            close();
            throw e;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private String label() {
        return "kvbridge-" + name;
    }

    MemorySegment memory() {
        return memory;
    }

    byte[] offer() {
        return ByteBuffer.allocate(TICKET_BYTES)
                .putInt(descriptor.get())
                .putLong(name.getMostSignificantBits())
                .putLong(name.getLeastSignificantBits())
                .array();
    }

    /** Closes the descriptor, so that nobody else can open the memory. The mappings stay. */
    void withdrawOffer() {
        if (descriptor.get() >= 0) {
            int open = descriptor.getAndSet(-1);
            if (open >= 0) {
                Libc.close(open);
            }
        }
    }

    @Override
    public void close() {
        withdrawOffer();
        if (arena.scope().isAlive()) {
            arena.close();
        }
    }
}
