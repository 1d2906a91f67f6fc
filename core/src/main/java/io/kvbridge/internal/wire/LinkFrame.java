package io.kvbridge.internal.wire;

import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Frames that open, check and end a link's connections. */
@SuppressWarnings("ArrayRecordComponent") // frames are never compared
public sealed interface LinkFrame extends Frame {
    /** The holder's first frame on a control connection. */
    record Hello(int windowBytes, long capabilities) implements LinkFrame {
        static Hello read(FieldReader in) throws ProtocolException {
            return new Hello(in.int32(1, Integer.MAX_VALUE, "the window size"), in.int64IfPresent());
        }

        @Override
        public void write(FieldWriter out) {
            out.int32(windowBytes).int64(capabilities);
        }

        @Override
        public FrameType type() {
            return FrameType.LINK;
        }
    }

    /** The owner accepts the link. The token names it on other connections. It lists its addresses if it has several. */
    record Welcome(
            long token,
            int windowBytes,
            List<String> paths,
            long capabilities,
            long incarnation,
            List<Address> addresses)
            implements LinkFrame {
        static Welcome read(FieldReader in) throws ProtocolException {
            long token = in.int64();
            int windowBytes = in.int32(1, Integer.MAX_VALUE, "the window size");
            List<String> paths = new ArrayList<>();
            for (int left = in.int32(0, Limits.ROUTES_PER_PEER, "the number of paths"); left > 0; left--) {
                paths.add(in.printable());
            }
            long capabilities = in.int64IfPresent();
            long incarnation = in.int64IfPresent();
            String addresses = in.hasMore() ? in.printable() : "";
            try {
                return new Welcome(
                        token,
                        windowBytes,
                        paths,
                        capabilities,
                        incarnation,
                        addresses.isEmpty() ? List.of() : Address.parseList(addresses));
            } catch (IllegalArgumentException e) {
                throw new ProtocolException("the owner's addresses are malformed: " + e.getMessage());
            }
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(token).int32(windowBytes).int32(paths.size());
            paths.forEach(out::text);
            out.int64(capabilities).int64(incarnation);
            out.text(addresses.stream().map(Address::toString).collect(Collectors.joining(",")));
        }

        @Override
        public FrameType type() {
            return FrameType.WELCOME;
        }
    }

    /**
     * The first frame, each way, on a further control connection of a link.
     *
     * @param firstFrame how many of the link's frames the sender has sent before the one that follows
     */
    record Mirror(long token, long firstFrame) implements LinkFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(token).int64(firstFrame);
        }

        @Override
        public FrameType type() {
            return FrameType.MIRROR;
        }
    }

    /** The holder's first frame on a pipe's connection. */
    record Join(long token, long route, boolean bulk, byte[] greeting) implements LinkFrame {
        static Join read(FieldReader in) throws ProtocolException {
            return new Join(in.int64(), in.int64(), in.flag(), in.bytes());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(token).int64(route).flag(bulk).bytes(greeting);
        }

        @Override
        public FrameType type() {
            return FrameType.JOIN;
        }
    }

    /** The owner accepts the pipe. Whatever follows this frame goes through the pipe. */
    record Joined(byte[] greeting) implements LinkFrame {
        @Override
        public void write(FieldWriter out) {
            out.bytes(greeting);
        }

        @Override
        public FrameType type() {
            return FrameType.JOINED;
        }
    }

    /** The owner turns a new connection away. */
    record Refuse(Result cause) implements LinkFrame {
        @Override
        public void write(FieldWriter out) {
            out.result(cause);
        }

        @Override
        public FrameType type() {
            return FrameType.REFUSE;
        }
    }

    /** Asks for a {@link Pong} with the same value. */
    record Ping(long value) implements LinkFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(value);
        }

        @Override
        public FrameType type() {
            return FrameType.PING;
        }
    }

    record Pong(long value) implements LinkFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(value);
        }

        @Override
        public FrameType type() {
            return FrameType.PONG;
        }
    }

    /**
     * The only frame, each way, on a connection that the holder dials after a link has closed.
     *
     * @param incarnation the owner's
     * @param readsStopped whether the sender will never again read what it was offered on that link
     */
    record End(long token, long incarnation, boolean readsStopped) implements LinkFrame {
        static End read(FieldReader in) throws ProtocolException {
            return new End(in.int64(), in.int64(), in.flag());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(token).int64(incarnation).flag(readsStopped);
        }

        @Override
        public FrameType type() {
            return FrameType.LINK_END;
        }
    }
}
