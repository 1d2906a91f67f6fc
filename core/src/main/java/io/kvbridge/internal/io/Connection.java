package io.kvbridge.internal.io;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One socket's life: a link's control connection, or the line of one pipe.
 *
 * <pre>
 * DIALING --> GREETING --secret proven--> OPEN --> CLOSING --last flush--> CLOSED --no thread inside--> FREED
 * </pre>
 */
public final class Connection {
    /** Who hears a connection's frames, and gives it payload. */
    public interface Handler {
        /** The peer has proven the secret. */
        default void proven(Connection connection) {}

        /** The body is valid only during the call. */
        void frame(Connection from, FrameType type, Body body) throws ProtocolException;

        /** Whether {@link #land} can be called now. If not, the handler must {@link #poke} once it can. */
        default boolean canLand(Connection from, long attempt) {
            return true;
        }

        /** Where a chunk's payload goes; null to discard it. */
        default @Nullable Chunk land(long attempt, long offset, int length) throws ProtocolException {
            throw new ProtocolException("payload came on a connection that is no pipe");
        }

        default boolean hasChunk() {
            return false;
        }

        /** The next chunk to send, after {@link #hasChunk} said that there is one. */
        default Chunk nextChunk() {
            throw new IllegalStateException();
        }

        void closed(Connection connection, Result cause);
    }

    private enum State {
        DIALING,
        GREETING,
        OPEN,
        CLOSING,
        CLOSED,
        FREED
    }

    private static final Logger LOG = LoggerFactory.getLogger(Connection.class);

    private final Platform platform;
    private final Handshake handshake;
    private final Inbound inbound;
    private final Outbound outbound;
    private final ArrayDeque<ByteBuffer> heldBack = new ArrayDeque<>();
    private Handler handler;
    private State state = State.DIALING;
    private @Nullable Socket socket;
    private @Nullable Pipe pipe;
    private Result closeCause = Result.SUCCESS;
    private boolean bulk;
    private boolean flushQueued;

    public Connection(Platform platform, Handshake.Key key, boolean dialer, Handler handler) {
        this.platform = platform;
        this.handler = handler;
        inbound = new Inbound(this, platform);
        outbound = new Outbound(this, platform);
        handshake = new Handshake(key, dialer, platform.random(), outbound::enqueue);
    }

    /** The platform has a socket for this connection, which may still be connecting. */
    public void attach(Socket dialed) {
        socket = dialed;
        if (isClosed()) {
            dialed.poke();
        }
    }

    /** The attached socket is connected. */
    public void connected() {
        if (state == State.DIALING) {
            state = State.GREETING;
            pipe = new LinePipe(socket());
            outbound.use(pipe);
            socket().poke();
        }
    }

    public Socket socket() {
        return Objects.requireNonNull(socket);
    }

    public void handOver(Handler next) {
        handler = next;
    }

    /** Reads from this pipe from now on, and writes to it after what is already queued. It is closed with the line. */
    public void upgrade(Pipe next, boolean carriesBulk) {
        pipe = next;
        bulk = carriesBulk;
        outbound.use(next);
        if (carriesBulk) {
            socket().moveToBulk();
        }
        poke();
    }

    /** Queues a frame, and writes it when the lock is next given up. Nothing is sent to an unproven peer. */
    public void send(Frame frame) {
        enqueue(frame);
        flushSoon();
    }

    /** Queues a frame for the I/O thread's next turn, in which it shares a system call with others. */
    public void sendBatched(Frame frame) {
        enqueue(frame);
        poke();
    }

    private void enqueue(Frame frame) {
        if (state == State.OPEN) {
            outbound.enqueue(frame.finish());
        } else if (state == State.DIALING || state == State.GREETING) {
            heldBack.add(frame.finish());
        }
    }

    /** There is something new to write. */
    public void flushSoon() {
        if (bulk) {
            poke();
        } else if (!flushQueued) {
            flushQueued = true;
            platform.monitor().flushOnExit(this);
        }
    }

    public void poke() {
        if (socket != null && state != State.FREED) {
            socket.poke();
        }
    }

    void flushNow() {
        flushQueued = false;
        flush();
        if (hasWork() || blocked()) {
            poke();
        }
    }

    /**
     * Takes one step each way. The platform calls it under the lock, from no other step.
     *
     * @return whether any byte moved
     */
    public boolean service(boolean lineReadable) {
        boolean moved = false;
        try {
            if (state == State.GREETING) {
                moved = lineReadable && greet();
            } else if (state == State.OPEN) {
                moved = inbound.step(pipe(), lineReadable);
            }
        } catch (IOException | RuntimeException e) {
            broke(e);
        }
        moved |= flush();
        if (state == State.CLOSED && !inbound.busy() && !outbound.busy()) {
            free();
        }
        return moved;
    }

    private boolean greet() throws IOException {
        boolean moved = false;
        while (state == State.GREETING && pipe().read(null, 0, handshake.expected()) > 0) {
            moved = true;
            Result refusal = handshake.expected().hasRemaining() ? null : handshake.advance();
            if (refusal != null) {
                closeAfterFlush(refusal);
            } else if (handshake.done()) {
                state = State.OPEN;
                heldBack.forEach(outbound::enqueue);
                heldBack.clear();
                handler.proven(this);
            }
        }
        return moved;
    }

    private boolean flush() {
        if (state == State.DIALING || isClosed() || outbound.busy()) {
            return false;
        }
        try {
            boolean moved = outbound.step();
            if (state == State.CLOSING && (outbound.blocked() || !outbound.hasFrames())) {
                close(closeCause);
            }
            return moved;
        } catch (IOException | RuntimeException e) {
            broke(e);
            return false;
        }
    }

    private void broke(Exception e) {
        if (e instanceof RuntimeException) {
            LOG.error(
                    "Closing the connection with {} after an unexpected error; please report this",
                    socket().remote(),
                    e);
        }
        Reason reason = e instanceof ProtocolException ? Reason.INCOMPATIBLE : Reason.PEER_LOST;
        close(state == State.CLOSING ? closeCause : Result.failure(reason, Result.describe(e)));
    }

    /** Writes what the socket will take of the queued frames, then closes. */
    public void closeAfterFlush(Result cause) {
        if (state == State.GREETING || state == State.OPEN) {
            state = State.CLOSING;
            closeCause = cause;
            flushSoon();
        } else if (state == State.DIALING) {
            close(cause);
        }
    }

    public void close(Result cause) {
        if (!isClosed()) {
            state = State.CLOSED;
            poke();
            handler.closed(this, cause);
        }
    }

    private void free() {
        state = State.FREED;
        heldBack.clear();
        inbound.free();
        outbound.free();
        try (Socket _ = socket;
                Pipe _ = pipe) {
            LOG.trace("Closing the connection with {}", socket().remote());
        } catch (IOException e) {
            LOG.debug("Closing a socket failed", e);
        }
    }

    public boolean isClosed() {
        return state == State.CLOSED || state == State.FREED;
    }

    public boolean isFreed() {
        return state == State.FREED;
    }

    /** Whether {@link #service} has more to do that waits for nothing. */
    public boolean hasWork() {
        return state == State.CLOSED
                || (state != State.DIALING && state != State.FREED && !blocked() && outbound.pending());
    }

    /** Whether it has bytes to write that the pipe would not take. */
    public boolean blocked() {
        return !isClosed() && outbound.blocked();
    }

    public boolean wantsRead() {
        return state == State.GREETING || (state == State.OPEN && !inbound.stalled());
    }

    public Pipe.@Nullable Doorbell doorbell() {
        return pipe == null || isClosed() ? null : pipe.doorbell();
    }

    /** How many bytes have come from the proven peer. */
    public long bytesRead() {
        return inbound.bytesRead();
    }

    boolean isOpen() {
        return state == State.OPEN;
    }

    boolean bulk() {
        return bulk;
    }

    Handler handler() {
        return handler;
    }

    private Pipe pipe() {
        return Objects.requireNonNull(pipe);
    }
}
