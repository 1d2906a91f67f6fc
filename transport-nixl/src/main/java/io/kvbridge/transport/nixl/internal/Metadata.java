package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** An agent's metadata: its name and how to connect to it, and for a plain agent also the keys of its memory. */
final class Metadata {
    static final int MAX_BYTES = 64 << 20;
    private static final byte[] START = "nixlSerDes|Agent".getBytes(StandardCharsets.US_ASCII);

    private final String agent;
    private final byte[] blob;

    private Metadata(String agent, byte[] blob) {
        this.agent = agent;
        this.blob = blob;
    }

    /**
     * Reads the agent's name. NIXL tells it only after a load that succeeds, which is too late: whatever refers to an
     * earlier agent of that name must be gone before the load.
     */
    static Metadata parse(byte[] blob) throws IOException {
        if (blob.length > MAX_BYTES) {
            throw new IOException("NIXL metadata may have " + MAX_BYTES + " bytes, and this has " + blob.length);
        }
        int nameAt = START.length + Long.BYTES;
        long nameBytes = blob.length > nameAt && Arrays.equals(blob, 0, START.length, START, 0, START.length)
                ? ByteBuffer.wrap(blob).order(ByteOrder.LITTLE_ENDIAN).getLong(START.length)
                : 0;
        if (nameBytes <= 0 || nameBytes > blob.length - nameAt) {
            throw new IOException("these " + blob.length + " bytes are not a NIXL agent's metadata");
        }
        return new Metadata(new String(blob, nameAt, (int) nameBytes, StandardCharsets.UTF_8), blob.clone());
    }

    String agent() {
        return agent;
    }

    byte[] blob() {
        return blob;
    }

    boolean sameAs(@Nullable Metadata other) {
        return other != null && Arrays.equals(blob, other.blob);
    }
}
