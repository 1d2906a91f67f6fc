package io.kvbridge.internal.owner;

import io.kvbridge.Call;
import io.kvbridge.Reason;
import io.kvbridge.internal.op.Signal;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.RequestFrame;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One holder's unanswered requests. Past the limits on their number and size, and on unsent replies, it answers
 * BUSY.
 */
final class IncomingRequests {
    private static final byte[] NO_BYTES = {};
    private static final Result NO_HEAP = Result.failure(Reason.BUSY, "the handler ran out of heap");

    private final Link link;
    private final Services services;
    private final Map<Long, PendingCall> unanswered = new HashMap<>();
    private long unansweredBytes;

    IncomingRequests(Link link, Services services) {
        this.link = link;
        this.services = services;
    }

    boolean anyUnanswered() {
        return !unanswered.isEmpty();
    }

    void ask(RequestFrame.Ask ask) {
        String name = ask.service();
        Function<Call, CompletionStage<byte[]>> handler = services.handler(name);
        if (handler == null) {
            refuse(
                    ask.request(),
                    Reason.REFUSED,
                    name == null
                            ? "this bridge answers no requests"
                            : "this bridge has no service '" + Result.printable(name) + "'");
        } else if (unanswered.size() >= Limits.REQUESTS_PER_PEER) {
            refuse(
                    ask.request(),
                    Reason.BUSY,
                    Limits.REQUESTS_PER_PEER + " requests to this peer are already unanswered");
        } else if (Math.max(unansweredBytes, link.control.queuedBytes()) > Limits.QUEUED_BYTES_PER_PEER) {
            refuseForBytes(ask.request());
        } else {
            PendingCall call = new PendingCall(ask);
            unanswered.put(ask.request(), call);
            unansweredBytes += ask.message().length;
            link.monitor.callBack(() -> call.run(handler));
            link.watch();
        }
    }

    private void refuseForBytes(long id) {
        refuse(
                id,
                Reason.BUSY,
                "more than " + (Limits.QUEUED_BYTES_PER_PEER >> 20)
                        + " MiB of this peer's requests or replies are waiting; send fewer at once");
    }

    private void refuse(long id, Reason reason, String detail) {
        link.send(new RequestFrame.Reply(id, Result.failure(reason, detail), NO_BYTES));
    }

    /** The call still counts against the limits until its handler has answered. */
    void abandon(long id) {
        PendingCall call = unanswered.get(id);
        if (call != null) {
            call.abandoned.set(null);
        }
    }

    void abandonAll() {
        unanswered.values().forEach(call -> call.abandoned.set(null));
    }

    private final class PendingCall implements Call {
        private final RequestFrame.Ask ask;
        private final Signal<@Nullable Void> abandoned = new Signal<>(link.monitor);

        // Made beforehand, so that a handler's failure is reported even if there is no heap.
        private final Runnable reply = this::reply;
        private final BiConsumer<byte[], Throwable> answered = this::answered;

        private volatile byte @Nullable [] answer;
        private volatile @Nullable Throwable failure;

        PendingCall(RequestFrame.Ask ask) {
            this.ask = ask;
        }

        /** It runs on the callback executor. */
        void run(Function<Call, CompletionStage<byte[]>> handler) {
            try {
                var _ = handler.apply(this).whenComplete(answered);
            } catch (Throwable e) {
                answered(null, e);
            }
        }

        private void answered(byte @Nullable [] bytes, @Nullable Throwable thrown) {
            answer = bytes;
            failure = thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown;
            link.monitor.run(reply);
        }

        private void reply() {
            long id = ask.request();
            if (!unanswered.remove(id, this)) {
                return;
            }
            unansweredBytes -= ask.message().length;
            byte[] bytes = answer;
            Throwable thrown = failure;
            if (thrown instanceof OutOfMemoryError) {
                link.send(new RequestFrame.Reply(id, NO_HEAP, NO_BYTES));
            } else if (thrown != null || bytes == null) {
                refuse(
                        id,
                        Reason.REFUSED,
                        thrown == null ? "the handler gave no reply" : Result.printable(Result.describe(thrown)));
            } else if (bytes.length > Limits.MESSAGE_BYTES) {
                refuse(
                        id,
                        Reason.REFUSED,
                        "the size in bytes of a reply must be from 0 to " + Limits.MESSAGE_BYTES + ", but is "
                                + bytes.length);
            } else if (link.control.queuedBytes() > Limits.QUEUED_BYTES_PER_PEER) {
                refuseForBytes(id);
            } else {
                link.send(new RequestFrame.Reply(id, Result.SUCCESS, bytes));
            }
        }

        @Override
        public byte[] message() {
            return ask.message();
        }

        @Override
        public String caller() {
            return link.peer();
        }

        @Override
        public CompletionStage<@Nullable Void> abandoned() {
            return abandoned.stage();
        }
    }
}
