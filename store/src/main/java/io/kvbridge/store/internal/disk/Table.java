package io.kvbridge.store.internal.disk;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.kvbridge.store.spi.EntryHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The file of a segment's headers, one for each slot. An empty slot's is zeros. Tests extend it to make it fail.
 */
class Table {
    private static final byte[] EMPTY = new byte[EntryHeader.BYTES];

    private final Path path;
    private @Nullable FileChannel channel;

    Table(Path path) {
        this.path = path;
    }

    static boolean isEmpty(byte[] headers, int slot) {
        int from = slot * EntryHeader.BYTES;
        int to = Math.min(from + EntryHeader.BYTES, headers.length);
        return from >= to || Arrays.equals(headers, from, to, EMPTY, 0, to - from);
    }

    byte[] readAll() throws IOException {
        long bytes = Math.min(channel().size(), (long) Segment.MAX_SLOTS * EntryHeader.BYTES);
        ByteBuffer all = ByteBuffer.allocate((int) bytes);
        while (all.hasRemaining()) {
            if (channel().read(all, all.position()) < 0) {
                break;
            }
        }
        return all.array();
    }

    void write(int slot, byte[] header) throws IOException {
        if (channel().write(ByteBuffer.wrap(header), (long) slot * EntryHeader.BYTES) != header.length) {
            throw new IOException("a header was written only in part");
        }
    }

    final void erase(int slot) throws IOException {
        write(slot, EMPTY);
    }

    void sync() throws IOException {
        channel().force(false);
    }

    boolean exists() {
        return Files.exists(path);
    }

    void delete() throws IOException {
        Files.deleteIfExists(path);
    }

    void close() throws IOException {
        if (channel != null) {
            channel.close();
        }
    }

    private FileChannel channel() throws IOException {
        if (channel == null) {
            channel = FileChannel.open(path, READ, WRITE);
        }
        return channel;
    }
}
