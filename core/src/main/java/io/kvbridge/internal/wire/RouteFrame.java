package io.kvbridge.internal.wire;

import java.net.ProtocolException;

/** Frames that set up and close a route. */
@SuppressWarnings("ArrayRecordComponent") // frames are never compared
public sealed interface RouteFrame extends Frame {
    long route();

    /** The holder asks for a route on a path. {@code address} is that of its puller's session. */
    record Open(long route, String path, boolean holderReads, byte[] address) implements RouteFrame {
        static Open read(FieldReader in) throws ProtocolException {
            return new Open(in.int64(), in.printable(), in.flag(), in.bytes());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(route).text(path).flag(holderReads).bytes(address);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_OPEN;
        }
    }

    /** The owner has its end. */
    record Accept(long route, byte[] address) implements RouteFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(route).bytes(address);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_ACCEPT;
        }
    }

    /** The source names the value that the probe must find. */
    record Expect(long route, long value) implements RouteFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(route).int64(value);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_PROBE;
        }
    }

    /** The destination has found that value. */
    record Ready(long route) implements RouteFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(route);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_READY;
        }
    }

    /** Either side closes the route. {@code forGood} says that these two bridges can never use its path. */
    record Close(long route, boolean forGood, String cause) implements RouteFrame {
        static Close read(FieldReader in) throws ProtocolException {
            return new Close(in.int64(), in.flag(), in.printable());
        }

        @Override
        public void write(FieldWriter out) {
            out.int64(route).flag(forGood).text(cause);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_CLOSE;
        }
    }

    /** The source has withdrawn the memory with this key. */
    record Forget(long route, byte[] key) implements RouteFrame {
        @Override
        public void write(FieldWriter out) {
            out.int64(route).bytes(key);
        }

        @Override
        public FrameType type() {
            return FrameType.ROUTE_FORGET;
        }
    }
}
