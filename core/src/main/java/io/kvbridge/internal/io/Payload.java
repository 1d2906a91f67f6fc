package io.kvbridge.internal.io;

import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * Where a pipe's connection gets the chunks that it sends, and puts those that come. No call holds the lock.
 */
public interface Payload {
    /** Whether the peer understands {@link FrameType#CHECKED_DATA}. */
    boolean checksChunks();

    boolean hasChunk();

    /** The next chunk to send. Another connection may have taken it since {@link #hasChunk}. */
    @Nullable
    Chunk nextChunk();

    /** Whether {@link #land} can be called now. If not, the connection stops reading until it is poked. */
    boolean canLand(Connection from, long attempt);

    /** Where the payload of a chunk that is coming goes; null to throw it away. */
    @Nullable
    Chunk land(long attempt, long offset, int length) throws ProtocolException;
}
