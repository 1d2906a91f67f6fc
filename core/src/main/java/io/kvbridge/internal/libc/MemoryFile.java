package io.kvbridge.internal.libc;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The file behind memory that other processes of the same user may map. It has no name in any file system, so it
 * goes when they do, however they end. Its size is sealed, so no mapping of it can fault.
 */
public final class MemoryFile {
    private static final int MFD_CLOEXEC_ALLOW_SEALING = 0x3;
    private static final int F_ADD_SEALS = 1033;
    private static final int F_GET_SEALS = 1034;
    private static final int F_SEAL_SHRINK = 0x2;
    private static final int F_SEAL_SEAL_SHRINK_GROW = 0x7;
    private static final int O_RDONLY_NOCTTY_NONBLOCK_CLOEXEC = 0x80900;
    private static final int SEEK_END = 2;
    private static final int READ_ONLY_FOR_OWNER = 0x100;

    /**
     * What another process needs in order to map the file.
     *
     * @param name tells the file from any other that has had its descriptor
     * @param address where the process that made it has it
     */
    public record Key(int descriptor, long name, long address, long bytes) {
        private static final int BYTES = Integer.BYTES + 3 * Long.BYTES;

        public static Key decode(byte[] encoded) throws IOException {
            if (encoded.length < BYTES) {
                throw new IOException("the peer's description of its shared memory is cut short");
            }
            ByteBuffer in = ByteBuffer.wrap(encoded);
            return new Key(in.getInt(), in.getLong(), in.getLong(), in.getLong());
        }

        byte[] encode() {
            return ByteBuffer.allocate(BYTES)
                    .putInt(descriptor)
                    .putLong(name)
                    .putLong(address)
                    .putLong(bytes)
                    .array();
        }
    }

    private int descriptor = -1;

    /**
     * Puts a new file in the place of these pages. Call {@link #close} whatever happens.
     *
     * @return its encoded {@link Key}; null if this system never allows such files
     */
    public byte @Nullable [] create(Pages pages) throws IOException {
        long name = ThreadLocalRandom.current().nextLong();
        try (Arena arena = Arena.ofConfined()) {
            descriptor = SystemCalls.call(
                    "memfd_create", arena.allocateFrom(label(name)).address(), MFD_CLOEXEC_ALLOW_SEALING);
        }
        if (descriptor == -SystemCalls.ENOSYS
                || descriptor == -SystemCalls.EPERM
                || descriptor == -SystemCalls.EACCES) {
            return null;
        }
        SystemCalls.checked("making shared memory", descriptor);
        SystemCalls.checked("sizing shared memory", SystemCalls.call("ftruncate", descriptor, pages.bytes()));
        SystemCalls.checked(
                "sealing shared memory", SystemCalls.call("fcntl", descriptor, F_ADD_SEALS, F_SEAL_SEAL_SHRINK_GROW));
        SystemCalls.checked("protecting shared memory", SystemCalls.call("fchmod", descriptor, READ_ONLY_FOR_OWNER));
        pages.mapFile(descriptor, true);
        return new Key(descriptor, name, pages.address(), pages.bytes()).encode();
    }

    /**
     * Puts another process's file in the place of these pages, read-only. Call {@link #close} whatever happens.
     */
    public void open(long pid, Key key, Pages pages) throws IOException {
        // Merely opening a device or a pipe can have effects, so the name is checked beforehand too.
        String path = "/proc/" + pid + "/fd/" + key.descriptor;
        requireName(path, key);
        try (Arena arena = Arena.ofConfined()) {
            descriptor =
                    SystemCalls.call("open", arena.allocateFrom(path).address(), O_RDONLY_NOCTTY_NONBLOCK_CLOEXEC, 0);
        }
        SystemCalls.checked("opening the peer's shared memory", descriptor);
        requireName("/proc/self/fd/" + descriptor, key);
        int seals = SystemCalls.call("fcntl", descriptor, F_GET_SEALS);
        if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) {
            throw new IOException("the peer's shared memory is not sealed against shrinking");
        }
        if (SystemCalls.callWide("lseek", descriptor, 0, SEEK_END) != pages.bytes()) {
            throw new IOException("the peer's shared memory does not have the size that the peer says");
        }
        pages.mapFile(descriptor, false);
    }

    private static void requireName(String path, Key key) throws IOException {
        if (!Files.readSymbolicLink(Path.of(path)).toString().equals("/memfd:" + label(key.name) + " (deleted)")) {
            throw new IOException("the peer's descriptor is not the shared memory that it offered");
        }
    }

    private static String label(long name) {
        return "kvbridge-pool-" + Long.toHexString(name);
    }

    /** Nobody can open the file after this. Mappings stay. A second call does nothing. */
    public void close() {
        if (descriptor >= 0) {
            SystemCalls.call("close", descriptor);
            descriptor = -1;
        }
    }
}
