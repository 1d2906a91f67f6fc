package io.kvbridge.internal.wire;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the fields of a frame that {@link FieldWriter} wrote. It checks every length against the bytes that really came
 * before it allocates, and ignores fields past the last that is asked for, so that later versions can add some.
 */
final class FieldReader {
    private final ByteBuffer in;

    FieldReader(ByteBuffer in) {
        this.in = in;
    }

    boolean flag() throws ProtocolException {
        return need(1).get() != 0;
    }

    int int32() throws ProtocolException {
        return need(Integer.BYTES).getInt();
    }

    int int32(int least, int most, String what) throws ProtocolException {
        return (int) bounded(int32(), least, most, what);
    }

    long int64() throws ProtocolException {
        return need(Long.BYTES).getLong();
    }

    long int64(long least, long most, String what) throws ProtocolException {
        return bounded(int64(), least, most, what);
    }

    /** False where an older peer's frame ends. */
    boolean hasMore() {
        return in.hasRemaining();
    }

    /** A field that an older peer does not send, and that then counts as 0. */
    long int64IfPresent() {
        return in.remaining() < Long.BYTES ? 0 : in.getLong();
    }

    byte[] bytes() throws ProtocolException {
        return bytes(Limits.FRAME_BYTES);
    }

    byte[] bytes(int most) throws ProtocolException {
        byte[] value = new byte[(int) bounded(count(1), 0, most, "the length of a field")];
        in.get(value);
        return value;
    }

    String text(int mostBytes) throws ProtocolException {
        return new String(bytes(mostBytes), StandardCharsets.UTF_8);
    }

    /** A text that is going into messages and logs. */
    String printable() throws ProtocolException {
        String text = text(Limits.FRAME_BYTES);
        return text.isEmpty() ? text : Result.printable(text);
    }

    Result result() throws ProtocolException {
        Reason reason = Reason.named(printable()).orElse(Reason.REFUSED);
        String detail = printable();
        Result.Retry retry = switch (printable()) {
            case "LATER" -> Result.Retry.LATER;
            case "ELSEWHERE" -> Result.Retry.ELSEWHERE;
            default -> Result.Retry.NEVER;
        };
        return reason == Reason.NONE ? Result.SUCCESS : Result.failure(reason, "the peer says: " + detail, retry);
    }

    /** A result that must be a failure, so that no frame meant to stop something can make it succeed. */
    Result failure() throws ProtocolException {
        Result result = result();
        if (result.succeeded()) {
            throw new ProtocolException("a frame that reports a failure gives no reason");
        }
        return result;
    }

    /**
     * Reads positions within a part. They must be a frame's last field. */
    Positions positions() throws ProtocolException {
        try {
            return Positions.of(new Footprint(
                    indices(Limits.BLOCKS_PER_POOL, "block position"),
                    indices(Limits.PLANES_PER_POOL, "plane position"),
                    stripes()));
        } catch (IllegalArgumentException impossible) {
            return new Positions(null, Result.describe(impossible));
        }
    }

    /** Reads where the bytes of an offer lie in the peer's memory. There is at least one. */
    Runs runs() throws ProtocolException {
        List<Memory.Area> planes = new ArrayList<>();
        for (int left = int32(1, Limits.PLANES_PER_POOL, "the number of planes"); left > 0; left--) {
            long address = int64();
            long blockBytes = int64(1, Limits.BYTES_PER_PLANE, "a block's length");
            planes.add(
                    new Memory.Area(address, blockBytes, int64(blockBytes, Limits.BYTES_PER_PLANE, "a stride"), null));
        }
        int[] blocks = ints();
        try {
            Stripes bytes = flag() ? stripes() : null;
            Runs.Pattern pattern = bytes == null
                    ? null
                    : new Runs.Pattern(bytes.offset(), bytes.length(), bytes.stride(), bytes.count());
            Runs runs = new Runs(null, planes, blocks, 0, blocks.length, pattern);
            bounded(runs.bytes(), 1, Stripes.MAX_END, "the size of an offer");
            return runs;
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw new ProtocolException("an offer is malformed: " + e.getMessage());
        }
    }

    private Stripes stripes() throws ProtocolException {
        return new Stripes(int64(), int64(), int64(), int64());
    }

    private Indices indices(int bound, String noun) throws ProtocolException {
        if (flag()) {
            return Indices.of(ints(), bound, noun);
        }
        int size = int32();
        int first = int32();
        return Indices.range(first, first + size, bound, noun);
    }

    private int[] ints() throws ProtocolException {
        int[] values = new int[count(Integer.BYTES)];
        in.asIntBuffer().get(values);
        in.position(in.position() + values.length * Integer.BYTES);
        return values;
    }

    private int count(int bytesEach) throws ProtocolException {
        int count = int32();
        return (int) bounded(count, 0, in.remaining() / bytesEach, "the length of a list");
    }

    private ByteBuffer need(int bytes) throws ProtocolException {
        if (in.remaining() < bytes) {
            throw new ProtocolException("a frame is cut short");
        }
        return in;
    }

    private static long bounded(long value, long least, long most, String what) throws ProtocolException {
        if (value < least || value > most) {
            throw new ProtocolException("in a frame, " + what + " is " + value + ", not from " + least + " to " + most);
        }
        return value;
    }
}
