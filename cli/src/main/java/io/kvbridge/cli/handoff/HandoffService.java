package io.kvbridge.cli.handoff;

import io.kvbridge.Options;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.peer.RunningJob;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletionStage;

/** The server's side of {@code handoff}: prefill if the client reads, and decode if it writes. It owns the grants. */
final class HandoffService implements RunningJob {
    static final String STAGE = "stage";
    static final String GRANT = "grant";
    static final String LANDED = "landed";

    /** Its body says whether the client succeeded. */
    static final String CONCLUDE = "conclude";

    static final String AUDIT = "audit";

    // The grants get time to end by themselves, or a cancel could hide a false success on this side.
    private static final Duration PATIENCE_AFTER_SUCCESS = Duration.ofSeconds(10);
    private static final Duration PATIENCE_AFTER_FAILURE = Duration.ofSeconds(1);

    private final Side side;

    HandoffService(Side side) {
        this.side = side;
    }

    /** The reply to {@link #GRANT}. */
    record Tickets(Map<Integer, String> byRank) {
        @Override
        public String toString() {
            return "tickets of ranks " + byRank.keySet();
        }
    }

    @Override
    public Object answer(String verb, Body body) {
        return switch (verb) {
            case STAGE -> {
                side.stage(body.as(Chunk.class));
                yield true;
            }
            case GRANT -> new Tickets(side.grant(Options.within(Duration.ofNanos(body.as(Long.class)))));
            case LANDED -> side.landed();
            case CONCLUDE -> side.conclude(body.as(Boolean.class) ? PATIENCE_AFTER_SUCCESS : PATIENCE_AFTER_FAILURE);
            case AUDIT -> side.audit();
            default -> throw Failure.failed("handoff has no such message");
        };
    }

    @Override
    public CompletionStage<?> retire() {
        return side.retire();
    }
}
