package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.verbs.pollfd;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.IntConsumer;

/** Lets one thread sleep on some descriptors, and any other wake it. */
public final class PollSet implements AutoCloseable {
    private final int count;
    private final int bell;
    private boolean closed;
    private final MemorySegment[] entries;
    private final MemorySegment rings = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG);

    public PollSet(int... descriptors) throws IOException {
        count = descriptors.length;
        entries = new MemorySegment[count + 1];
        MemorySegment table = pollfd.allocateArray(entries.length, Arena.ofAuto());
        for (int i = 0; i < entries.length; i++) {
            entries[i] = pollfd.asSlice(table, i);
            pollfd.fd(entries[i], i < count ? descriptors[i] : -1);
            pollfd.events(entries[i], (short) verbs_h.POLLIN());
        }
        bell = verbs_h.eventfd(0, verbs_h.EFD_NONBLOCK() | verbs_h.EFD_CLOEXEC());
        if (bell < 0) {
            throw new IOException("eventfd failed; raise the limit on open files with 'ulimit -n'");
        }
        pollfd.fd(entries[count], bell);
    }

    /**
     * Sleeps until a descriptor is readable, a wake-up or signal comes, or the time is up.
     *
     * @param millis -1 for no limit
     * @param readable hears the position of each descriptor that is
     */
    public void await(int millis, IntConsumer readable) {
        if (verbs_h.poll(entries[0], entries.length, millis) <= 0) {
            return;
        }
        for (int i = 0; i < count; i++) {
            int events = pollfd.revents(entries[i]);
            if ((events & verbs_h.POLLIN()) != 0) {
                readable.accept(i);
            }
            // The descriptor of a device that was unplugged reports an error for ever, which would end every sleep.
            if ((events & ~verbs_h.POLLIN()) != 0) {
                pollfd.fd(entries[i], -1);
            }
        }
        if (pollfd.revents(entries[count]) != 0) {
            verbs_h.eventfd_read(bell, rings);
        }
    }

    public void wake() {
        verbs_h.eventfd_write(bell, 1);
    }

    @Override
    public void close() {
        if (!closed) {
            Libc.close(bell);
            closed = true;
        }
    }
}
