package io.kvbridge.internal.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The code of each kind of frame on the wire, and the record that it is read into. */
public enum FrameType {
    LINK(1),
    WELCOME(2),
    JOIN(3),
    JOINED(4),
    REFUSE(5),
    PING(6),
    PONG(7),
    LINK_END(8),
    MIRROR(9),
    ROUTE_OPEN(10),
    ROUTE_ACCEPT(11),
    ROUTE_PROBE(12),
    ROUTE_READY(13),
    ROUTE_CLOSE(14),
    ROUTE_FORGET(15),
    OPEN(20),
    ADMITTED(21),
    FINISH(22),
    ENDED(23),
    CHECKED_DATA(29),
    COPY(30),
    GO(31),
    DATA(32),
    OFFER(33),
    TAKEN(34),
    CONFIRM(35),
    DONE(36),
    STOP(37),
    LET_GO(38),
    PAD(39),
    REQUEST(40),
    REPLY(41),
    CALL(42),
    ABANDON(43);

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

    /** Whether payload follows it, as {@link ChunkFormat} describes. */
    public boolean startsChunk() {
        return this == DATA || this == CHECKED_DATA;
    }

    /** The error for a frame of this type that the receiver's role or state does not allow. */
    public ProtocolException unexpected() {
        return new ProtocolException("a " + this + " frame came where none belongs");
    }

    /** Reads a body of this type. The frame shares no bytes with the buffer. */
    public Frame read(ByteBuffer body) throws ProtocolException {
        FieldReader in = new FieldReader(body);
        return switch (this) {
            case LINK -> LinkFrame.Hello.read(in);
            case WELCOME -> LinkFrame.Welcome.read(in);
            case JOIN -> LinkFrame.Join.read(in);
            case JOINED -> new LinkFrame.Joined(in.bytes());
            case REFUSE -> new LinkFrame.Refuse(in.failure());
            case PING -> new LinkFrame.Ping(in.int64());
            case PONG -> new LinkFrame.Pong(in.int64());
            case LINK_END -> LinkFrame.End.read(in);
            case MIRROR -> new LinkFrame.Mirror(in.int64(), in.int64());
            case ROUTE_OPEN -> RouteFrame.Open.read(in);
            case ROUTE_ACCEPT -> new RouteFrame.Accept(in.int64(), in.bytes());
            case ROUTE_PROBE -> new RouteFrame.Expect(in.int64(), in.int64());
            case ROUTE_READY -> new RouteFrame.Ready(in.int64());
            case ROUTE_CLOSE -> RouteFrame.Close.read(in);
            case ROUTE_FORGET -> new RouteFrame.Forget(in.int64(), in.bytes());
            case OPEN -> TransferFrame.Open.read(in);
            case ADMITTED -> TransferFrame.Admitted.read(in);
            case COPY -> TransferFrame.Copy.read(in);
            case FINISH -> TransferFrame.Finish.read(in);
            case ENDED -> new TransferFrame.Ended(in.int64(), in.result());
            case GO -> new AttemptFrame.Go(in.int64());
            case OFFER -> AttemptFrame.Offer.read(in);
            case TAKEN -> new AttemptFrame.Taken(in.int64(), in.int64());
            case CONFIRM -> new AttemptFrame.Confirm(in.int64(), in.int64());
            case DONE -> new AttemptFrame.Done(in.int64(), in.printable());
            case STOP -> new AttemptFrame.Stop(in.int64(), in.failure());
            case LET_GO -> new AttemptFrame.LetGo(in.int64());
            case REQUEST, CALL -> RequestFrame.Ask.read(in, this == CALL);
            case REPLY -> RequestFrame.Reply.read(in);
            case ABANDON -> new RequestFrame.Abandon(in.int64());
            case DATA, CHECKED_DATA, PAD -> throw unexpected();
        };
    }
}
