package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import java.net.ProtocolException;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Lets the two sides of a closed link tell each other that their reads have stopped. A source that a puller has
 * read from keeps its memory mapped until it hears that. So the holder dials again, and each side sends one
 * frame.
 */
final class LinkEnd implements Connection.Handler {
    /** With the back-off, they span some minutes. */
    private static final int MAX_TRIES = 16;

    private static final long FIRST_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long MAX_BACKOFF_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final Result TRY_IS_OVER = Result.failure(Reason.CLOSED, "the exchange about a closed link is over");

    private final Link link;
    private final long ownerIncarnation;
    private final Set<LinkEnd> unfinished;

    /** Ends the current try, or starts the next. */
    private final Timers.Timer timer;

    private @Nullable Connection connection;
    private int tries;
    private boolean saidStopped;
    private boolean answered;
    private boolean ownerKnows;
    private boolean ownerHasStopped;

    LinkEnd(Link link, long ownerIncarnation, Set<LinkEnd> unfinished) {
        this.link = link;
        this.ownerIncarnation = ownerIncarnation;
        this.unfinished = unfinished;
        timer = link.monitor.timers().timer(this::timeIsUp);
    }

    void dial() {
        unfinished.add(this);
        answered = false;
        saidStopped = link.readsHaveStopped();
        Connection fresh = link.newConnection(this);
        connection = fresh;
        fresh.send(new LinkFrame.End(link.token(), ownerIncarnation, saidStopped));
        Connection sibling = link.control.oldest();
        link.monitor.afterwards(() -> link.services.platform().dialAgain(sibling.socket(), fresh));
        timer.clear();
        // The last try waits for as long as it takes, so that an owner which was frozen finds it when it wakes.
        if (++tries < MAX_TRIES) {
            timer.set(link.tuning.peerTimeoutNanos);
        }
    }

    /** One of the link's attempts is over. If that was this side's last read, the owner should hear at once. */
    void linkChanged() {
        if (!saidStopped && !ownerKnows && link.readsHaveStopped()) {
            hangUp();
            tries = 0;
            dial();
        }
    }

    /** Whether a closing bridge should wait a little for it. */
    boolean inProgress() {
        return connection != null || answered;
    }

    private void timeIsUp() {
        hangUp();
        dial();
    }

    private void hangUp() {
        if (connection != null) {
            connection.close(TRY_IS_OVER);
            connection = null;
        }
    }

    @Override
    public void frame(Connection from, Frame frame) throws ProtocolException {
        if (frame instanceof LinkFrame.End end
                && end.token() == link.token()
                && end.incarnation() == ownerIncarnation) {
            answered = true;
            ownerKnows |= saidStopped;
            ownerHasStopped |= end.readsStopped();
            if (end.readsStopped()) {
                link.peerReadsHaveStopped();
            }
        } else if (frame.type() == FrameType.REFUSE) {
            // Another bridge listens there now. That proves nothing, but there is nobody left to ask.
            tries = MAX_TRIES;
        } else {
            throw frame.type().unexpected();
        }
        from.close(TRY_IS_OVER);
    }

    @Override
    public void closed(Connection closed, Result cause) {
        if (!closed.equals(connection)) {
            return;
        }
        connection = null;
        timer.clear();
        if (tries < MAX_TRIES && !(ownerHasStopped && (ownerKnows || !saidStopped))) {
            timer.set(Retries.backOffNanos(FIRST_BACKOFF_NANOS, MAX_BACKOFF_NANOS, tries - 1));
        } else {
            unfinished.remove(this);
        }
    }
}
