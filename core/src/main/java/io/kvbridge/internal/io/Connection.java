package io.kvbridge.internal.io;

import io.kvbridge.Reason;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Pipe;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One socket's life: a link's control connection, or the connection of one pipe.
 *
 * <pre>
 * DIALING --> GREETING --secret proven--> OPEN --> CLOSING --last flush--> CLOSED --no thread inside--> FREED
 * </pre>
 *
 * <p>Only the socket's loop reads. Any one thread at a time may write, so a caller's frame goes out with no thread
 * switch. Whatever either of them throws closes the connection, because the stream's position is then unknown.
 */
public final class Connection implements FrameSink {
    /** Who hears of a connection. Every call is a step, under the lock. */
    public interface Handler {
        /** The peer has proven the secret. */
        default void proven(Connection connection) {}

        /** Throwing closes the connection, so do that only before changing anything. */
        void frame(Connection from, Frame frame) throws ProtocolException;

        /** The connection was {@link #congested}, and no longer is. */
        default void hasRoom() {}

        void closed(Connection connection, Result cause);
    }

    /** Work that makes system calls on a connection's own socket or pipe. */
    public interface LoopWork {
        void run() throws IOException;
    }

    private enum State {
        DIALING,
        GREETING,
        OPEN,
        CLOSING,
        CLOSED,
        FREED
    }

    private final Platform platform;
    private final Monitor monitor;
    private final Handshake.Key key;
    private final @Nullable TlsContext tlsContext;
    private final @Nullable String dialledHost;
    private final Outbox outbox = new Outbox();
    private final Inbound inbound;
    private final Outbound outbound;
    private final AtomicBoolean writing = new AtomicBoolean();
    private final Queue<LoopWork> loopWork = new ConcurrentLinkedQueue<>();

    // Made beforehand, so that a connection can close with no heap.
    private final Runnable flushNow = this::flushNow;
    private final Runnable pokeNow = this::pokeNow;
    private final Runnable reportRoom = this::reportRoom;
    private final Runnable reportClosed = this::reportClosed;
    private final Runnable closeSocketAndPipe = this::closeSocketAndPipe;

    private Handler handler;
    private volatile State state = State.DIALING;
    private volatile @Nullable Socket socket;
    private volatile @Nullable TlsLine tls;
    private volatile @Nullable Payload payload;
    private volatile boolean bulk;
    private volatile boolean flushQueued;
    private @Nullable Result closeCause;
    private @Nullable Throwable failure;

    // Only the loop uses these.
    private @Nullable Greeting greeting;
    private @Nullable Pipe readPipe;
    private @Nullable Pipe ownedPipe;

    /** {@code dialledHost} is what the peer's certificate must name. It is null for an accepted connection. */
    public Connection(
            Platform platform,
            Handshake.Key key,
            @Nullable TlsContext tlsContext,
            @Nullable String dialledHost,
            Handler handler) {
        this.platform = platform;
        this.key = key;
        this.tlsContext = tlsContext;
        this.dialledHost = dialledHost;
        this.handler = handler;
        monitor = platform.monitor();
        inbound = new Inbound(this, monitor);
        outbound = new Outbound(this, outbox);
    }

    /** Gives the connection its socket, which may still be connecting. Returns false if it already has one. */
    public synchronized boolean attach(Socket attached) {
        if (socket != null) {
            return false;
        }
        socket = attached;
        return true;
    }

    /** The attached socket is connected. The caller then has it served. */
    public void connected() {
        advance(State.DIALING, State.GREETING);
    }

    private synchronized boolean advance(State from, State to) {
        if (state != from) {
            return false;
        }
        state = to;
        return true;
    }

    public Socket socket() {
        return Objects.requireNonNull(socket);
    }

    /** What carries the connection's bytes: its socket, or TLS over that. */
    public Line line() {
        return tls != null ? tls : socket();
    }

    /** The other end, for messages. */
    public String remote() {
        Socket attached = socket;
        return attached == null ? "a peer" : attached.remote();
    }

    /** For steps: later frames go to this handler. */
    public void handOver(Handler next) {
        handler = next;
    }

    /** Has the connection's loop run the work without the lock, unless the connection closes first. */
    public void onLoop(LoopWork work) {
        loopWork.add(work);
        poke();
    }

    /** For {@link LoopWork}: has the pipe closed along with the connection. */
    public void own(Pipe pipe) {
        ownedPipe = pipe;
    }

    /**
     * For {@link LoopWork}: reads from the owned pipe from now on, and writes to it after what is already queued.
     */
    public void useOwnedPipe(Payload chunks, boolean carriesBulk) {
        readPipe = Objects.requireNonNull(ownedPipe);
        bulk = carriesBulk;
        outbox.switchTo(readPipe);
        payload = chunks;
        if (carriesBulk) {
            socket().moveToBulk();
        }
    }

    @Override
    public void send(Frame frame) {
        enqueue(frame);
        flushSoon();
    }

    @Override
    public void sendBatched(Frame frame) {
        enqueue(frame);
        poke();
    }

    private void enqueue(Frame frame) {
        if (state.compareTo(State.CLOSING) < 0) {
            outbox.add(frame);
        }
    }

    @Override
    public boolean congested() {
        return outbox.congested();
    }

    public int queuedFrames() {
        return outbox.count();
    }

    @Override
    public long queuedBytes() {
        return outbox.bytes();
    }

    /** Says that there is something new to write. */
    public void flushSoon() {
        if (!flushQueued) {
            flushQueued = true;
            monitor.afterwards(flushNow);
        }
    }

    /** Has the loop serve the connection soon. */
    public void poke() {
        monitor.afterwards(pokeNow);
    }

    private void pokeNow() {
        Socket attached = socket;
        if (attached != null && state != State.FREED) {
            attached.poke();
        }
    }

    private void flushNow() {
        flushQueued = false;
        Socket attached = socket;
        // A loop writes at the end of its turn, when the frames of all that turn's steps can share a system call.
        if (attached == null || bulk || attached.servedByCaller()) {
            pokeNow();
            return;
        }
        flush();
        if (hasWork() || outbound.blocked() || lineBlocked()) {
            pokeNow();
        }
    }

    /** Takes one step each way, for the socket's loop. It never throws, and returns whether any byte moved. */
    public boolean service(boolean lineReadable) {
        boolean moved = false;
        try {
            TlsLine secured = tls;
            boolean readable = lineReadable || (secured != null && secured.readable());
            moved = secured != null && !isClosed() && secured.flush();
            if (state == State.GREETING) {
                moved |= greet(readable);
            } else if (state == State.OPEN) {
                moved |= inbound.step(Objects.requireNonNull(readPipe), readable);
            }
            for (LoopWork work; state == State.OPEN && (work = loopWork.poll()) != null; ) {
                work.run();
            }
        } catch (Throwable e) {
            fail(e);
        }
        moved |= flush();
        if (state == State.CLOSED && writing.compareAndSet(false, true)) {
            free();
        }
        return moved;
    }

    private boolean greet(boolean readable) throws IOException {
        if (tlsContext != null && tls == null) {
            tls = new TlsLine(socket(), tlsContext, dialledHost, platform.workers());
        }
        if (tls != null && !tls.handshake()) {
            return false;
        }
        if (greeting == null) {
            readPipe = new LinePipe(line());
            outbound.use(readPipe);
            greeting = new Greeting(key, dialledHost != null, platform.random(), readPipe);
        }
        boolean moved = greeting.step(readable);
        Result refusal = greeting.refusal();
        if (refusal != null) {
            close(refusal);
        } else if (greeting.done() && advance(State.GREETING, State.OPEN)) {
            greeting = null;
            monitor.runNow(() -> handler.proven(this));
        }
        return moved;
    }

    private boolean flush() {
        if (!mayWrite() || !writing.compareAndSet(false, true)) {
            return false;
        }
        try {
            boolean closing = state == State.CLOSING;
            boolean moved = outbound.step();
            if (closing && (outbound.blocked() || !outbound.hasFrames())) {
                end(null, null);
            } else if (outbox.hasRoomAgain()) {
                monitor.run(reportRoom);
            }
            return moved;
        } catch (Throwable e) {
            fail(e);
            return false;
        } finally {
            writing.set(false);
        }
    }

    private boolean mayWrite() {
        State now = state;
        return now == State.OPEN || now == State.CLOSING;
    }

    /** Writes what the socket will take of the queued frames, then closes. */
    public void closeAfterFlush(Result cause) {
        synchronized (this) {
            if (closeCause == null && failure == null) {
                closeCause = cause;
            }
        }
        if (advance(State.OPEN, State.CLOSING)) {
            flushSoon();
        } else if (state != State.CLOSING) {
            close(cause);
        }
    }

    public void close(Result cause) {
        end(cause, null);
    }

    /** Closes the connection because of something thrown. Outside a step it needs no heap. */
    public void fail(Throwable cause) {
        if (!(cause instanceof IOException) && !isClosed()) {
            Log.failure("Closing a connection after an unexpected error", cause);
        }
        end(null, cause);
    }

    private void end(@Nullable Result cause, @Nullable Throwable thrown) {
        synchronized (this) {
            if (isClosed()) {
                return;
            }
            state = State.CLOSED;
            if (closeCause == null) {
                closeCause = cause;
                failure = thrown;
            }
        }
        monitor.run(reportClosed);
        poke();
    }

    private void reportRoom() {
        handler.hasRoom();
    }

    private void reportClosed() {
        handler.closed(this, closeCause());
    }

    private synchronized Result closeCause() {
        if (closeCause != null) {
            return closeCause;
        }
        Throwable thrown = Objects.requireNonNull(failure);
        Reason reason = switch (thrown) {
            case TlsRefusal _ -> Reason.UNAUTHENTICATED;
            case ProtocolException _ -> Reason.INCOMPATIBLE;
            default -> Reason.PEER_LOST;
        };
        return Result.failure(reason, Result.describe(thrown));
    }

    /** The caller has taken the writer's place, and keeps it for ever. */
    private void free() {
        state = State.FREED;
        outbox.clear();
        inbound.free();
        outbound.free();
        Retries.insist(closeSocketAndPipe);
    }

    private void closeSocketAndPipe() {
        if (ownedPipe != null) {
            ownedPipe.close();
            ownedPipe = null;
        }
        if (tls != null) {
            tls.close();
        }
        try {
            socket().close();
        } catch (IOException e) {
            // The descriptor is released whatever close reports.
        }
    }

    public boolean isClosed() {
        return state.compareTo(State.CLOSED) >= 0;
    }

    public boolean isFreed() {
        return state == State.FREED;
    }

    /**
     * Whether {@link #service} has more to do that waits for nothing. A thread that is writing asks afterwards.
     */
    public boolean hasWork() {
        State now = state;
        if (writing.get()) {
            return false;
        }
        return now == State.CLOSED
                || now == State.CLOSING
                || (now == State.OPEN && !outbound.blocked() && outbound.pending())
                || (tls != null && tls.readable() && !inbound.stalled());
    }

    /** Whether TLS holds bytes that the socket would not take. */
    public boolean lineBlocked() {
        return tls != null && tls.blocked();
    }

    /** For the loop: whether it has bytes to write that the pipe would not take. */
    public boolean blocked() {
        return !isClosed() && (greeting != null ? greeting.blocked() : outbound.blocked());
    }

    /** For the loop. */
    public boolean wantsRead() {
        return state == State.OPEN
                ? !inbound.stalled()
                : state == State.GREETING && (greeting == null ? tls == null || !tls.working() : greeting.wantsRead());
    }

    /** For the loop. */
    public Pipe.@Nullable Doorbell doorbell() {
        return readPipe == null || isClosed() ? null : readPipe.doorbell();
    }

    /** How many bytes have come from the proven peer. */
    public long bytesRead() {
        return inbound.bytesRead();
    }

    /** Whether this side has stopped reading until it has a staging window. */
    public boolean stalled() {
        return inbound.stalled();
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

    /** Null unless the connection is a pipe's. */
    @Nullable
    Payload payload() {
        return payload;
    }
}
