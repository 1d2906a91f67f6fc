package io.kvbridge.internal.wire;

import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Frames of a request and its reply. */
@SuppressWarnings("ArrayRecordComponent") // frames are never compared
public sealed interface RequestFrame extends Frame {
    long request();

    /** The holder asks a named service; or, with no name, the handler for text. */
    record Ask(long request, @Nullable String service, byte[] message) implements RequestFrame {
        static Ask read(FieldReader in, boolean named) throws ProtocolException {
            return new Ask(in.int64(), named ? in.text(Limits.NAME_BYTES) : null, in.bytes(Limits.MESSAGE_BYTES));
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(request);
            if (service != null) {
                out.text(service);
            }
            out.bytes(message);
        }

        @Override
        public int bulkBytes() {
            return message.length;
        }

        @Override
        public FrameType type() {
            return service == null ? FrameType.REQUEST : FrameType.CALL;
        }
    }

    /** The owner answers or refuses. */
    record Reply(long request, Result result, byte[] message) implements RequestFrame {
        static Reply read(FieldReader in) throws ProtocolException {
            return new Reply(in.int64(), in.result(), in.bytes(Limits.MESSAGE_BYTES));
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(request).result(result).bytes(message);
        }

        @Override
        public int bulkBytes() {
            return message.length;
        }

        @Override
        public FrameType type() {
            return FrameType.REPLY;
        }
    }

    /** The holder no longer waits for a service's reply. */
    record Abandon(long request) implements RequestFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(request);
        }

        @Override
        public FrameType type() {
            return FrameType.ABANDON;
        }
    }
}
