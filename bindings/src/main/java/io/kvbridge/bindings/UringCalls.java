package io.kvbridge.bindings;

import io.kvbridge.bindings.generated.uring.uring_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** The system calls of io_uring, which glibc does not wrap, and those that go with them. */
public final class UringCalls {
    /** It is not generated, because aarch64 numbers it otherwise. */
    private static final int O_DIRECT = System.getProperty("os.arch").equals("aarch64") ? 0x10000 : 0x4000;

    private UringCalls() {}

    /** Returns the ring's descriptor, and fills a {@code struct io_uring_params}. */
    public static int setup(int entries, MemorySegment parameters) throws IOException {
        return Libc.checked("syscall", "io_uring_setup", uring_h.SYS_io_uring_setup(), entries, parameters.address());
    }

    /**
     * Submits, and waits until so many completions are ready.
     *
     * @param errno from {@link Errno#allocate}
     * @return how many were submitted, or the negated {@code errno}
     */
    public static int enter(MemorySegment errno, int ring, int submissions, int completions) {
        // The kernel reads its sixth argument only along with the fifth, a signal mask, which is null here.
        int submitted = (int) Libc.invoke(
                Libc.function("syscall"),
                errno,
                uring_h.SYS_io_uring_enter(),
                ring,
                submissions,
                completions,
                uring_h.IORING_ENTER_GETEVENTS(),
                0);
        return submitted >= 0 ? submitted : -Errno.of(errno);
    }

    /** Maps a part of a ring, until {@link Libc#unmap}. */
    public static long map(int ring, long offset, long bytes) throws IOException {
        long address = Libc.call(
                "mmap", 0, bytes, uring_h.PROT_READ() | uring_h.PROT_WRITE(), uring_h.MAP_SHARED(), ring, offset);
        if (address == -1) {
            throw new IOException("mapping the queues of io_uring failed");
        }
        return address;
    }

    /** Opens a file that exists, for reading and writing. */
    public static int open(Path file, boolean direct) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            int flags = uring_h.O_RDWR() | uring_h.O_CLOEXEC() | (direct ? O_DIRECT : 0);
            return Libc.checked(
                    "open",
                    "opening " + file,
                    arena.allocateFrom(file.toAbsolutePath().toString()).address(),
                    flags,
                    0);
        }
    }

    /** A descriptor whose reads wait for {@link #signal}. */
    public static int event() throws IOException {
        return Libc.checked("eventfd", "making an event", 0, uring_h.EFD_CLOEXEC(), 0);
    }

    public static void signal(int event) {
        Libc.call("eventfd_write", event, 1, 0);
    }
}
