package io.kvbridge.internal.wire;

import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;

/** Frames between the two ends of one attempt at a copy. */
@SuppressWarnings("ArrayRecordComponent") // frames are never compared
public sealed interface AttemptFrame extends Frame {
    long attempt();

    /** The owner is ready for the data of a push. */
    record Go(long attempt) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt);
        }

        @Override
        public FrameType type() {
            return FrameType.GO;
        }
    }

    /** The source tells a puller where the attempt's bytes from this offset on lie. */
    record Offer(long attempt, long offset, byte[] key, String path, Runs runs) implements AttemptFrame {
        static Offer read(FieldReader in) throws ProtocolException {
            return new Offer(in.int64(), in.int64(), in.bytes(), in.printable(), in.runs());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).int64(offset).bytes(key).text(path).runs(runs);
        }

        @Override
        public int bulkBytes() {
            // The block ids are the lease's own array, so a queued offer does not keep them alive by itself.
            return key.length + Long.BYTES * runs.planes().size();
        }

        @Override
        public FrameType type() {
            return FrameType.OFFER;
        }
    }

    /** The destination has read all of an offer. */
    record Taken(long attempt, long offset) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).int64(offset);
        }

        @Override
        public FrameType type() {
            return FrameType.TAKEN;
        }
    }

    /** The source held the bytes of that offer throughout. */
    record Confirm(long attempt, long offset) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).int64(offset);
        }

        @Override
        public FrameType type() {
            return FrameType.CONFIRM;
        }
    }

    /** The owner has every byte of a push. */
    record Done(long attempt, String path) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).text(path);
        }

        @Override
        public FrameType type() {
            return FrameType.DONE;
        }
    }

    /** Either end has failed. */
    record Stop(long attempt, Result cause) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt).result(cause);
        }

        @Override
        public FrameType type() {
            return FrameType.STOP;
        }
    }

    /** The destination of a failed pull will never read again. */
    record LetGo(long attempt) implements AttemptFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(attempt);
        }

        @Override
        public FrameType type() {
            return FrameType.LET_GO;
        }
    }
}
