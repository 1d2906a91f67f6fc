package io.kvbridge.internal.wire;

import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** What a frame says. The holder is the side that dialled, and the owner the side that listens. */
public enum FrameType {
    /** Holder, first on a control connection: window size. */
    LINK(1),
    /** Owner: link token, window size, its paths. */
    WELCOME(2),
    /** Holder, first on a pipe's line: link token, route, whether bulk, greeting. */
    JOIN(3),
    /** Owner: greeting. */
    JOINED(4),
    /** Owner, in place of a welcome: result. */
    REFUSE(5),
    /** Either: a value to be echoed. */
    PING(6),
    /** Either: the value. */
    PONG(7),

    /** Holder: route, path, whether the holder reads, its session's address. */
    ROUTE_OPEN(10),
    /** Owner: route, its session's address. */
    ROUTE_ACCEPT(11),
    /** Source: route, the value that the probe must find. */
    ROUTE_PROBE(12),
    /** Destination: route. The probe found it. */
    ROUTE_READY(13),
    /** Either: route, whether for good, cause. */
    ROUTE_CLOSE(14),
    /** Source: route, the key of memory that it has withdrawn. */
    ROUTE_FORGET(15),

    /** Holder: transfer, incarnation, grant, timeout, layout tag. */
    OPEN(20),
    /** Owner: transfer, and for each part its device kind, run length and whether it is gated. */
    ADMITTED(21),
    /** Holder: transfer, result, whether it copied, whether a note follows, note. */
    FINISH(22),
    /** Owner: transfer, result. It refuses or ends a transfer, or acknowledges a note. */
    ENDED(23),

    /** Holder: attempt, transfer, route, whether the data follows unasked, whether its memory is a GPU's, part, positions. */
    COPY(30),
    /** Owner, of a push: attempt. It is ready for the data. */
    GO(31),
    /** Source, on a pipe: attempt, offset, length. The payload and one byte that confirms it trail the frame. */
    DATA(32),
    /** Source, to a puller: attempt, offset, key, method, runs. */
    OFFER(33),
    /** Destination: attempt, offset. Its reads of that offer are complete. */
    TAKEN(34),
    /** Source: attempt, offset. It held the offered bytes throughout. */
    CONFIRM(35),
    /** Owner, of a push: attempt, method. The bytes are filled. */
    DONE(36),
    /** Either: attempt, result. */
    STOP(37),
    /** Destination, of a failed pull: attempt. It will never read again. */
    LET_GO(38),
    /** Source, on a pipe: zeros, which put the next payload at the start of a cache line. */
    PAD(39),

    /** Holder: request, message. */
    REQUEST(40),
    /** Owner: request, result, reply. */
    REPLY(41);

    private static final @Nullable FrameType[] BY_CODE = new FrameType[256];

    static {
        for (FrameType type : values()) {
            BY_CODE[type.code] = type;
        }
    }

    private final byte code;

    FrameType(int code) {
        this.code = (byte) code;
    }

    public byte code() {
        return code;
    }

    public static FrameType of(byte code) throws ProtocolException {
        FrameType type = BY_CODE[Byte.toUnsignedInt(code)];
        if (type == null) {
            throw new ProtocolException("a frame has the unknown type " + code);
        }
        return type;
    }
}
