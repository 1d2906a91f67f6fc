package io.kvbridge.transport.local;

import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.RunCursor;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pipe through two rings in shared memory. Its line carries only wake-ups, and tells when the peer has gone. The
 * listener makes the memory, and the dialer opens it.
 *
 * <pre>
 * first page   the counts of both rings, then a word for each end that says "wake me"
 * then         the listener's ring, and the dialer's
 * </pre>
 */
final class RingPipe implements Pipe, Pipe.Doorbell {
    private static final long HEADER_BYTES = 4096;
    private static final long BULK_RING_BYTES = 1 << 20;
    private static final long EXPRESS_RING_BYTES = 256 << 10;
    /** Publishing this often lets the other end work on one stretch while this end works on the next. */
    private static final long STEP_BYTES = 128 << 10;

    private static final long WAKE_WORDS_OFFSET = 2 * Ring.COUNTS_BYTES;
    private static final long WAKE_WORD_STRIDE = 128;
    private static final VarHandle INT = ValueLayout.JAVA_INT.varHandle();

    private record Mapped(SharedFile file, Ring out, Ring in) {}

    private final ProcessIdentity identity;
    private final Line line;
    private final boolean dialer;
    private final boolean bulk;
    private final long ownWakeOffset;
    private final long peerWakeOffset;
    private final ByteBuffer wakeUps = ByteBuffer.allocate(64);
    private @Nullable Mapped mapped;

    RingPipe(ProcessIdentity identity, Line line, boolean dialer, boolean bulk) {
        this.identity = identity;
        this.line = line;
        this.dialer = dialer;
        this.bulk = bulk;
        ownWakeOffset = WAKE_WORDS_OFFSET + (dialer ? WAKE_WORD_STRIDE : 0);
        peerWakeOffset = WAKE_WORDS_OFFSET + (dialer ? 0 : WAKE_WORD_STRIDE);
    }

    static long fileBytes(boolean bulk) {
        return HEADER_BYTES + 2 * (bulk ? BULK_RING_BYTES : EXPRESS_RING_BYTES);
    }

    @Override
    public byte[] greeting() {
        byte[] own = identity.encode();
        byte[] offer = dialer ? new byte[0] : mapped().file.offer();
        return ByteBuffer.allocate(1 + own.length + offer.length)
                .put((byte) own.length)
                .put(own)
                .put(offer)
                .array();
    }

    @Override
    public void meet(byte[] greeting) throws IOException {
        int end = greeting.length == 0 ? 1 : 1 + Byte.toUnsignedInt(greeting[0]);
        if (end > greeting.length) {
            throw new IOException("the peer's greeting is cut short");
        }
        long pid = SameHost.pidOf(identity, Arrays.copyOfRange(greeting, 1, end));
        SharedFile file = dialer
                ? SharedFile.open(pid, ByteBuffer.wrap(greeting).position(end), fileBytes(bulk))
                : SharedFile.create(fileBytes(bulk));
        try {
            mapped = new Mapped(file, ring(file, dialer ? 1 : 0, true), ring(file, dialer ? 0 : 1, false));
        } catch (RuntimeException | Error e) {
            file.close();
            throw e;
        }
        arm();
    }

    private static Ring ring(SharedFile file, int index, boolean writes) {
        MemorySegment memory = file.memory();
        long bytes = (memory.byteSize() - HEADER_BYTES) / 2;
        return new Ring(
                memory.asSlice(index * Ring.COUNTS_BYTES, Ring.COUNTS_BYTES),
                memory.asSlice(HEADER_BYTES + index * bytes, bytes),
                writes);
    }

    @Override
    public long minRunBytes() {
        // The ring is the packing buffer.
        return 0;
    }

    @Override
    public long write(ByteBuffer head, @Nullable RunCursor payload, long bytes) throws IOException {
        Ring ring = mapped().out;
        long headBytes = ring.move(head, ring.available());
        long payloadBytes = payload == null || head.hasRemaining() ? 0 : move(ring, payload, bytes);
        return published(ring, headBytes + payloadBytes);
    }

    @Override
    public long read(@Nullable RunCursor payload, long bytes, ByteBuffer rest) throws IOException {
        Ring ring = mapped().in;
        long payloadBytes = payload == null ? 0 : move(ring, payload, bytes);
        long restBytes = payload != null && payloadBytes < bytes ? 0 : ring.move(rest, ring.available());
        if (restBytes > 0) {
            // The dialer has written, so it has the memory.
            mapped().file.withdrawOffer();
        }
        return published(ring, payloadBytes + restBytes);
    }

    private long move(Ring ring, RunCursor payload, long bytes) throws IOException {
        long moved = 0;
        for (long step; (step = Math.min(Math.min(bytes - moved, STEP_BYTES), ring.available())) > 0; ) {
            ring.move(payload, step);
            moved += step;
            if (moved < bytes) {
                published(ring, step);
            }
        }
        return moved;
    }

    private long published(Ring ring, long bytes) throws IOException {
        if (bytes > 0) {
            ring.publish();
            MemorySegment memory = memory();
            if ((int) INT.getVolatile(memory, peerWakeOffset) != 0
                    && (int) INT.getAndSet(memory, peerWakeOffset, 0) != 0) {
                line.write(ByteBuffer.allocate(1));
            }
        }
        return bytes;
    }

    @Override
    public Doorbell doorbell() {
        return this;
    }

    @Override
    public boolean readable() {
        return mapped().in.ready();
    }

    @Override
    public boolean writable() {
        return mapped().out.ready();
    }

    @Override
    public void arm() {
        INT.setVolatile(memory(), ownWakeOffset, 1);
    }

    @Override
    public void answer() throws IOException {
        if (line.read(wakeUps.clear()) < 0) {
            throw new EOFException("the peer closed the connection");
        }
    }

    MemorySegment memory() {
        return mapped().file.memory();
    }

    private Mapped mapped() {
        return Objects.requireNonNull(mapped);
    }

    @Override
    public void close() {
        if (mapped != null) {
            mapped.file.close();
        }
    }
}
