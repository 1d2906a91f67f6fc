package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Carries a new connection's {@link Handshake} over its socket. */
final class Greeting {
    private final ArrayDeque<ByteBuffer> unsent = new ArrayDeque<>();
    private final Handshake handshake;
    private final Pipe line;
    private @Nullable Result refusal;

    Greeting(Handshake.Key key, boolean dialer, RandomGenerator random, Pipe line) {
        this.line = line;
        handshake = new Handshake(key, dialer, random, unsent::add);
    }

    /** Reads and writes what it can; returns whether any byte moved. */
    boolean step(boolean readable) throws IOException {
        boolean moved = write();
        while (readable && wantsRead() && line.read(null, 0, handshake.expected()) > 0) {
            refusal = handshake.expected().hasRemaining() ? null : handshake.advance();
            write();
            moved = true;
        }
        return moved;
    }

    private boolean write() throws IOException {
        boolean moved = false;
        while (!unsent.isEmpty() && line.write(unsent.element(), null, 0) > 0) {
            moved = true;
            if (!unsent.element().hasRemaining()) {
                unsent.remove();
            }
        }
        return moved;
    }

    boolean wantsRead() {
        return refusal == null && !handshake.done();
    }

    boolean blocked() {
        return !unsent.isEmpty();
    }

    /** Whether the peer has proven the secret, and frames may follow. */
    boolean done() {
        return handshake.done() && !blocked();
    }

    /** Why the connection must close; null if there is no such reason. */
    @Nullable
    Result refusal() {
        return refusal;
    }
}
