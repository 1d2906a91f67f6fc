package io.kvbridge.internal.wire;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The bytes around a chunk of payload on a pipe. They are written and read in place, with no object for each.
 *
 * <p>A data frame gives the attempt, the offset and the length. The payload follows it, and then the trailer, whose
 * last byte says whether the source held the payload throughout. After a {@link FrameType#CHECKED_DATA} frame the trailer
 * starts with the attempt and the chunk's end offset, so that a stream which has slipped cannot confirm.
 */
public final class ChunkFormat {
    public static final int BODY_BYTES = 2 * Long.BYTES + Integer.BYTES;
    public static final int HEAD_BYTES = Frame.HEADER_BYTES + BODY_BYTES;

    /** Payload on a bulk pipe starts at a multiple of this. */
    public static final int ALIGN_BYTES = 64;

    public static final byte NOT_HELD = 0;
    public static final byte HELD = 1;

    /** The socket had the source's own pages, so the destination must ask for a confirm once it has every byte. */
    public static final byte LENT = 2;

    private static final byte[] ZEROS = new byte[ALIGN_BYTES];

    private ChunkFormat() {}

    /** Writes the {@link FrameType#PAD} frame, if one is needed, that aligns a chunk whose head starts here. */
    public static void writePad(ByteBuffer out, long position) {
        if ((position + HEAD_BYTES) % ALIGN_BYTES != 0) {
            int zeros = Math.floorMod(-(position + Frame.HEADER_BYTES + HEAD_BYTES), ALIGN_BYTES);
            out.putInt(zeros).put(FrameType.PAD.code()).put(ZEROS, 0, zeros);
        }
    }

    public static void writeHead(ByteBuffer out, boolean checked, long attempt, long offset, int length) {
        out.putInt(BODY_BYTES).put((checked ? FrameType.CHECKED_DATA : FrameType.DATA).code());
        out.putLong(attempt).putLong(offset).putInt(length);
    }

    public static long attempt(ByteBuffer in, int body) {
        return in.getLong(body);
    }

    public static long offset(ByteBuffer in, int body) {
        return in.getLong(body + Long.BYTES);
    }

    public static int length(ByteBuffer in, int body) throws ProtocolException {
        int length = in.getInt(body + 2 * Long.BYTES);
        if (length <= 0) {
            throw new ProtocolException("a chunk claims " + length + " bytes");
        }
        return length;
    }

    public static int trailerBytes(boolean checked) {
        return checked ? 2 * Long.BYTES + 1 : 1;
    }

    public static void writeTrailer(ByteBuffer out, boolean checked, long attempt, long endOffset, byte hold) {
        if (checked) {
            out.putLong(attempt).putLong(endOffset);
        }
        out.put(hold);
    }

    /** Returns {@link #HELD}, {@link #LENT}, or anything else for a chunk that does not count. */
    public static byte readTrailer(ByteBuffer in, boolean checked, long attempt, long endOffset) throws IOException {
        if (checked && (in.getLong() != attempt || in.getLong() != endOffset)) {
            throw new IOException("a chunk ends in the wrong place, so bytes were lost or repeated");
        }
        return in.get();
    }
}
