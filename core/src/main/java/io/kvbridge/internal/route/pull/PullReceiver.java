package io.kvbridge.internal.route.pull;

import io.kvbridge.internal.memory.Region;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.route.Receiver;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads what the source offers, and asks it to confirm each offer once the reads are complete. After a failure it stops
 * posting and drains; if that stalls it closes the route, which forces the reads to stop without the peer's help.
 */
final class PullReceiver extends Receiver {
    private static final class Offer {
        final long offset;
        final byte[] key;
        final Runs source;
        long postedBytes;
        long readBytes;

        Offer(long offset, byte[] key, Runs source) {
            this.offset = offset;
            this.key = key;
            this.source = source;
        }
    }

    /** Far above what a source has outstanding. */
    private static final int MAX_OFFERS = 1024;

    private final PullRoute pulls;
    private final PullAccess access;
    private final ArrayDeque<Offer> unposted = new ArrayDeque<>(1);
    private final Map<Long, Offer> unconfirmed = new HashMap<>();
    private int pullsInFlight;

    PullReceiver(PullRoute route, Spec spec) {
        super(route, spec);
        pulls = route;
        access = new PullAccess(this, route, false);
    }

    @Override
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        if (frame instanceof AttemptFrame.Offer offer) {
            offered(offer.offset(), offer.key(), offer.path(), offer.runs());
        } else if (frame instanceof AttemptFrame.Confirm confirm) {
            confirm(confirm.offset());
        } else {
            throw frame.type().unexpected();
        }
    }

    private void offered(long offset, byte[] key, String peerPath, Runs source) throws ProtocolException {
        if (unconfirmed.size() >= MAX_OFFERS) {
            throw new ProtocolException("more than " + MAX_OFFERS + " offers for one copy are outstanding");
        }
        if (undecided() && announce(offset, source.bytes())) {
            moving();
            tagLike(peerPath);
            unposted.add(new Offer(offset, key, source));
            unconfirmed.put(offset, unposted.getLast());
            resume();
        }
    }

    /** A confirm counts only if it answers reads that were complete. */
    private void confirm(long offset) {
        Offer offer = unconfirmed.get(offset);
        if (offer != null && offer.readBytes == offer.source.bytes()) {
            unconfirmed.remove(offset);
            confirmed(offer.readBytes);
        }
    }

    @Override
    protected void proceed() {
        Region.Registered registered = access.registration();
        while (registered != null && !unposted.isEmpty() && undecided() && mayTakeWindow()) {
            Staging.Window window = staged() ? takeWindow() : null;
            if (staged() && window == null) {
                return;
            }
            post(unposted.element(), registered.registration(), window);
        }
    }

    private void post(Offer offer, Puller.Registration registration, Staging.@Nullable Window window) {
        long within = offer.postedBytes;
        long left = offer.source.bytes() - within;
        long length = window == null ? left : Math.min(left, route.link.tuning.windowBytes);
        offer.postedBytes += length;
        if (length == left) {
            unposted.remove();
        }
        RunCursor to = window == null
                ? runs.cursor(offer.offset + within)
                : window.runs(length).cursor(0);
        RunPairs pairs = new RunPairs(offer.source.cursor(within), to, length);
        Puller.Session session = pulls.session();
        pullsInFlight++;
        leg(
                done -> session.pull(pairs, offer.key, registration, done),
                this::pullFailed,
                () -> {
                    offer.readBytes += length;
                    if (offer.readBytes == offer.source.bytes()) {
                        route.send(new AttemptFrame.Taken(id, offer.offset));
                    }
                    arrived(offer.offset + within, length, window);
                },
                () -> pullsInFlight--);
    }

    private Result pullFailed(String cause) {
        if (undecided()) {
            // A session that has failed a read is not trusted again, and closing it is what proves the read stopped.
            monitor.run(() -> route.close(cause, false));
        }
        return route.failure(cause);
    }

    @Override
    protected boolean readsPeer() {
        return true;
    }

    @Override
    protected void stop(Result result) {
        if (!result.succeeded()) {
            route.link.noteReadGivenUp();
        }
    }

    @Override
    protected long drainNanos() {
        return route.link.tuning.forceAfterNanos;
    }

    @Override
    protected void onOverdue() {
        if (pullsInFlight > 0) {
            route.close("a read that was given up did not drain, and was forced to stop", false);
        }
    }

    @Override
    protected void onSettled(Result result) {
        if (!result.succeeded()) {
            route.send(new AttemptFrame.LetGo(id));
        }
        super.onSettled(result);
    }
}
