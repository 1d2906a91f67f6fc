package io.kvbridge.internal.wire;

import io.kvbridge.fencing.Indices;
import io.kvbridge.internal.value.GrantId;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Frames about a transfer, which is one holder's use of a ticket. */
public sealed interface TransferFrame extends Frame {
    long transfer();

    /** The holder shows its ticket. */
    record Open(long transfer, long incarnation, GrantId grant, long timeoutNanos, String layoutTag)
            implements TransferFrame {
        static Open read(FieldReader in) throws ProtocolException {
            return new Open(
                    in.int64(),
                    in.int64(),
                    new GrantId(in.int64(), in.int64()),
                    in.int64(1, Limits.TIMEOUT.toNanos(), "a timeout"),
                    in.text(Limits.NAME_BYTES));
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(transfer).int64(incarnation).int64(grant.high()).int64(grant.low());
            out.int64(timeoutNanos).text(layoutTag);
        }

        @Override
        public FrameType type() {
            return FrameType.OPEN;
        }
    }

    /** What the holder must know of one part of the grant in order to choose a path. */
    record RemotePart(String deviceKind, long runBytes, boolean gated, boolean shared) {}

    /** The owner admits the transfer. */
    record Admitted(long transfer, List<RemotePart> parts) implements TransferFrame {
        static Admitted read(FieldReader in) throws ProtocolException {
            long transfer = in.int64();
            List<RemotePart> parts = new ArrayList<>();
            for (int left = in.int32(1, Limits.PARTS_PER_GRANT, "the number of parts"); left > 0; left--) {
                parts.add(new RemotePart(in.printable(), in.int64(), in.flag(), false));
            }
            // These flags came in a later release, so they follow all the parts.
            for (int i = 0; i < parts.size() && in.hasMore(); i++) {
                RemotePart part = parts.get(i);
                parts.set(i, new RemotePart(part.deviceKind, part.runBytes, part.gated, in.flag()));
            }
            return new Admitted(transfer, parts);
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(transfer).int32(parts.size());
            parts.forEach(part -> out.text(part.deviceKind).int64(part.runBytes).flag(part.gated));
            parts.forEach(part -> out.flag(part.shared));
        }

        @Override
        public int bulkBytes() {
            return 24 * parts.size();
        }

        @Override
        public FrameType type() {
            return FrameType.ADMITTED;
        }
    }

    /**
     * The holder starts an attempt at one copy.
     *
     * @param unasked whether a push sends its data without waiting for {@link AttemptFrame.Go}
     * @param onGpu whether the holder's memory is a GPU's
     */
    record Copy(long attempt, long transfer, long route, boolean unasked, boolean onGpu, int part, Positions positions)
            implements TransferFrame {
        static Copy read(FieldReader in) throws ProtocolException {
            return new Copy(in.int64(), in.int64(), in.int64(), in.flag(), in.flag(), in.int32(), in.positions());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).int64(transfer).int64(route).flag(unasked).flag(onGpu);
            out.int32(part).positions(positions.checked());
        }

        @Override
        public int bulkBytes() {
            Indices blocks = positions.checked().blocks();
            return blocks.array() == null ? 0 : Integer.BYTES * blocks.size();
        }

        @Override
        public FrameType type() {
            return FrameType.COPY;
        }
    }

    /** The holder ends the transfer. {@code copied} says whether it started any copy. */
    record Finish(
            long transfer,
            Result result,
            boolean copied,
            @Nullable String note) implements TransferFrame {
        static Finish read(FieldReader in) throws ProtocolException {
            return new Finish(in.int64(), in.result(), in.flag(), in.flag() ? in.text(Limits.NOTE_BYTES) : null);
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(transfer).result(result).flag(copied).flag(note != null);
            if (note != null) {
                out.text(note);
            }
        }

        @Override
        public int bulkBytes() {
            return note == null ? 0 : note.length();
        }

        @Override
        public FrameType type() {
            return FrameType.FINISH;
        }
    }

    /** The owner refuses or ends the transfer. With a success, it acknowledges the holder's note. */
    record Ended(long transfer, Result result) implements TransferFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(transfer).result(result);
        }

        @Override
        public FrameType type() {
            return FrameType.ENDED;
        }
    }
}
