package io.kvbridge.internal.route;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.FrameSink;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A link's control connections: one for each of the owner's addresses that works. Every frame goes on all of
 * them. Each side counts the frames, and takes each from the connection that brings it first. So a cut loses
 * none, and needs no resending.
 */
public final class ControlChannel implements FrameSink {
    /** A new connection has this many times as long to answer as an established one. */
    private static final int SET_UP_PATIENCE = 5;

    private final Link link;
    private final List<Member> members = new ArrayList<>(1);

    /** Frames that came on a new connection before older ones have come on the others. */
    private final Map<Long, Frame> early = new HashMap<>(0);

    private final Timers.Timer check;
    private @Nullable Connection lastWorking;
    private long sentFrames;
    private long receivedFrames;
    private long bytesOfDropped;
    private boolean mirrored;

    ControlChannel(Link link) {
        this.link = link;
        check = link.monitor.timers().timer(this::check);
    }

    /** Takes the link's first connection. The holder passes null, and gets one to dial. */
    public Connection open(@Nullable Connection accepted) {
        Member first = add(accepted);
        first.startAt(0);
        lastWorking = first.connection;
        return first.connection;
    }

    /** For the holder: another connection to dial. It counts once the owner has answered. */
    public Connection offerMirror() {
        return mirror(null).connection;
    }

    /** For the owner: takes another connection of the holder's; or returns why not. */
    public @Nullable Result acceptMirror(Connection accepted, long firstFrame) {
        if (members.size() >= 2 * Limits.ADDRESSES) {
            return Result.failure(Reason.REFUSED, "the link has all the connections that it takes");
        }
        mirror(accepted).startAt(firstFrame);
        return null;
    }

    private Member mirror(@Nullable Connection accepted) {
        mirrored = true;
        Member member = add(accepted);
        member.connection.send(new LinkFrame.Mirror(link.token(), sentFrames));
        watch();
        return member;
    }

    private Member add(@Nullable Connection accepted) {
        Member member = new Member(accepted);
        members.add(member);
        return member;
    }

    /** The connections that work, as far as this side knows. */
    public List<Connection> working() {
        return members.stream()
                .filter(member -> member.joined)
                .map(member -> member.connection)
                .toList();
    }

    /** The oldest of those; or after the link has closed, the last that was. */
    public Connection oldest() {
        return Objects.requireNonNull(lastWorking);
    }

    @Override
    public void send(Frame frame) {
        sentFrames += counts(frame) ? 1 : 0;
        for (int i = 0; i < members.size(); i++) {
            members.get(i).connection.send(frame);
        }
    }

    @Override
    public void sendBatched(Frame frame) {
        sentFrames += counts(frame) ? 1 : 0;
        for (int i = 0; i < members.size(); i++) {
            members.get(i).connection.sendBatched(frame);
        }
    }

    /** The others concern only the connection that they are on. */
    private static boolean counts(Frame frame) {
        FrameType type = frame.type();
        return type != FrameType.PING && type != FrameType.PONG && type != FrameType.LINK;
    }

    @Override
    public boolean congested() {
        for (int i = 0; i < members.size(); i++) {
            if (members.get(i).connection.congested()) {
                return true;
            }
        }
        return false;
    }

    @Override
    public long queuedBytes() {
        return most(Connection::queuedBytes);
    }

    public long queuedFrames() {
        return most(Connection::queuedFrames);
    }

    private long most(ToLongFunction<Connection> count) {
        long most = 0;
        for (int i = 0; i < members.size(); i++) {
            most = Math.max(most, count.applyAsLong(members.get(i).connection));
        }
        return most;
    }

    long bytesRead() {
        return bytesOfDropped
                + members.stream()
                        .mapToLong(member -> member.connection.bytesRead())
                        .sum();
    }

    /** Checks each address for as long as anything waits for the peer, if there are several. */
    void watch() {
        if (mirrored && !check.isSet() && !link.isClosed()) {
            check.set(link.tuning.addressTimeoutNanos / Link.BEATS_PER_TIMEOUT);
        }
    }

    /** A connection is blamed for its silence only while another shows that the peer is alive. */
    private void check() {
        boolean peerIsAlive = members.stream().anyMatch(Member::heard);
        for (Member member : List.copyOf(members)) {
            member.beat(peerIsAlive);
        }
        if (link.isClosed()) {
            return;
        }
        // The link was in use a beat ago, although a short copy has ended by now.
        link.redial();
        if (link.busy() || members.stream().anyMatch(member -> member.silentBeats > 0)) {
            send(new LinkFrame.Ping(0));
            link.watch();
        }
    }

    void close(Result cause) {
        check.clear();
        members.forEach(member -> member.connection.closeAfterFlush(cause));
        members.clear();
        early.clear();
    }

    private final class Member implements Connection.Handler {
        final Connection connection;
        boolean joined;
        int silentBeats;
        private long firstFrame;
        private long nextFrame;
        private long bytesAtLastBeat;

        Member(@Nullable Connection accepted) {
            connection = accepted == null ? link.newConnection(this) : accepted;
            connection.handOver(this);
        }

        void startAt(long frame) {
            joined = true;
            firstFrame = frame;
            nextFrame = frame;
        }

        @Override
        public void frame(Connection from, Frame frame) throws ProtocolException {
            if (!joined) {
                join(frame);
            } else if (!counts(frame)) {
                link.frame(from, frame);
            } else {
                take(nextFrame++, frame);
            }
        }

        private void join(Frame frame) throws ProtocolException {
            if (frame instanceof LinkFrame.Mirror answer && answer.token() == link.token()) {
                startAt(answer.firstFrame());
                if (!link.isClosed()) {
                    link.addressReached(connection);
                }
            } else if (frame instanceof LinkFrame.Refuse refuse) {
                drop(refuse.cause());
            } else {
                throw frame.type().unexpected();
            }
        }

        private void take(long number, Frame frame) throws ProtocolException {
            if (number > receivedFrames && early.size() >= Limits.COPIES_PER_PEER) {
                drop(Result.failure(Reason.PEER_LOST, "it is too far ahead of the link's other connections"));
            } else if (number > receivedFrames) {
                early.put(number, frame);
            }
            for (Frame next = number == receivedFrames ? frame : null; next != null; ) {
                receivedFrames++;
                link.frame(ControlChannel.this, next);
                next = early.isEmpty() ? null : early.remove(receivedFrames);
            }
        }

        boolean heard() {
            return connection.bytesRead() != bytesAtLastBeat;
        }

        void beat(boolean peerIsAlive) {
            silentBeats = heard() ? 0 : silentBeats + (peerIsAlive ? 1 : 0);
            bytesAtLastBeat = connection.bytesRead();
            if (silentBeats >= Link.BEATS_PER_TIMEOUT * (joined ? 1 : SET_UP_PATIENCE)) {
                drop(Result.failure(Reason.PEER_LOST, "it is silent, while another address answers"));
            }
        }

        @Override
        public void hasRoom() {
            link.hasRoom();
        }

        @Override
        public void closed(Connection closed, Result cause) {
            drop(cause);
        }

        private void drop(Result cause) {
            if (!members.remove(this)) {
                return;
            }
            connection.close(cause);
            bytesOfDropped += connection.bytesRead();
            // One that joined after the next frame was sent will never bring it.
            Optional<Member> heir = members.stream()
                    .filter(other -> other.joined && other.firstFrame <= receivedFrames)
                    .findFirst();
            if (heir.isEmpty() || (joined && cause.reason() == Reason.INCOMPATIBLE)) {
                link.close(link.describeLoss(cause));
                return;
            }
            lastWorking = heir.get().connection;
            link.addressLost(connection, cause);
        }
    }
}
