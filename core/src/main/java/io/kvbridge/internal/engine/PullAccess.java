package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Puller;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds one end of a pull its registered memory: the pool itself where that pays and works, and otherwise staging. */
final class PullAccess {
    /** A few short runs are cheaper to read one by one than to pack. */
    private static final int MIN_RUNS_TO_PACK = 16;

    private final Attempt attempt;
    private final Puller puller;
    private final Runnable resume;
    private @Nullable Region region;
    private Puller.@Nullable Registration registration;

    PullAccess(Attempt attempt, Puller puller) {
        this.attempt = attempt;
        this.puller = puller;
        resume = attempt::resume;
    }

    Region region() {
        return Objects.requireNonNull(region);
    }

    /** The registration; or null, and the attempt fails or is resumed later. */
    Puller.@Nullable Registration registration() {
        if (registration != null) {
            return registration;
        }
        region = attempt.staged() || worthPacking() ? attempt.stage().region(attempt) : attempt.region;
        if (region == null) {
            return null;
        }
        Region.Entry entry = region.registration(puller, resume);
        if (entry.failure == null) {
            registration = entry.registration;
            attempt.tag(registration == null ? "" : registration.method());
        } else if (!region.memory.onHost() && puller.readsHostMemory()) {
            attempt.stage();
            return registration();
        } else {
            attempt.fail(Result.failure(Reason.NO_PATH, entry.failure, Result.Retry.ELSEWHERE));
        }
        return registration;
    }

    private boolean worthPacking() {
        long runBytes = attempt.runs.typicalRunBytes();
        return puller.readsHostMemory()
                && runBytes < puller.minRunBytes()
                && attempt.bytes >= MIN_RUNS_TO_PACK * runBytes;
    }
}
