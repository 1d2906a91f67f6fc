package io.kvbridge.internal.route.pull;

import io.kvbridge.Reason;
import io.kvbridge.internal.memory.Region;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.value.Result;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the registered memory for one end of a pull: the pool itself where that pays and works, or else
 * staging.
 */
final class PullAccess {
    /** A few short runs are cheaper to read one by one than to pack. */
    private static final int MIN_RUNS_TO_PACK = 16;

    private final Attempt attempt;
    private final PullRoute route;
    private final boolean source;
    private final Runnable resume;
    private @Nullable Region region;
    private Region.@Nullable Registered registration;

    PullAccess(Attempt attempt, PullRoute route, boolean source) {
        this.attempt = attempt;
        this.source = source;
        this.route = route;
        resume = attempt::resume;
    }

    Region region() {
        return Objects.requireNonNull(region);
    }

    /** The registration; or null, and the attempt fails or is resumed later. */
    Region.@Nullable Registered registration() {
        if (registration != null) {
            return registration;
        }
        region = attempt.staged() || worthPacking() ? attempt.stage().region(attempt) : attempt.region;
        if (region == null) {
            return null;
        }
        Region.Entry entry = region.registration(route.puller, resume);
        Region.Registered registered = entry.registered();
        String failure =
                source && registered != null && !registered.unreadable().isEmpty()
                        ? registered.unreadable()
                        : entry.failure();
        if (failure == null) {
            registration = registered;
            attempt.tag(registration == null ? "" : registration.method());
        } else if (!attempt.staged()
                && (!region.memory.onHost() || registered != null)
                && route.opened().readsHostMemory()) {
            attempt.stage();
            return registration();
        } else {
            attempt.fail(Result.failure(Reason.NO_PATH, failure, Result.Retry.ELSEWHERE));
        }
        return registration;
    }

    private boolean worthPacking() {
        long runBytes = attempt.runs.typicalRunBytes();
        return route.opened().readsHostMemory()
                && runBytes < route.opened().minRunBytes()
                && attempt.bytes >= MIN_RUNS_TO_PACK * runBytes;
    }
}
