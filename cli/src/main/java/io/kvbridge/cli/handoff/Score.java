package io.kvbridge.cli.handoff;

import io.kvbridge.cli.console.Latencies;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What became of a run's requests. */
public final class Score {
    private final Latencies latencies = new Latencies();
    private final Map<String, Integer> reasons = new TreeMap<>();
    private final Set<String> paths = new LinkedHashSet<>();
    private int failed;
    private int faults;
    private int faultsMidCopy;
    private long kvBytes;
    private long stateBytes;
    private long movedBytes;
    private long nanos;
    private @Nullable String trouble;

    void succeeded(long requestKvBytes, long requestStateBytes, long requestMovedBytes, long requestNanos) {
        kvBytes += requestKvBytes;
        stateBytes += requestStateBytes;
        movedBytes += requestMovedBytes;
        nanos += requestNanos;
        latencies.add(requestNanos);
    }

    /** Requests that failed with no fault to explain it. */
    void failed(int requests, String reason, String cause) {
        count(requests, reason);
        if (trouble == null) {
            trouble = cause;
        }
    }

    void hit(String reason, boolean midCopy) {
        count(1, reason);
        faults++;
        faultsMidCopy += midCopy ? 1 : 0;
    }

    private void count(int requests, String reason) {
        failed += requests;
        if (requests > 0) {
            reasons.merge(reason, requests, Integer::sum);
        }
    }

    void used(String path) {
        Stream.of(path.split(",")).filter(one -> !one.equals("none")).forEach(paths::add);
    }

    int ended() {
        return (int) latencies.count() + failed;
    }

    double gbPerSecond() {
        return nanos == 0 ? 0 : (double) movedBytes / nanos;
    }

    /** The first thing that went wrong, other than the faults that were asked for. */
    public Optional<String> trouble() {
        return Optional.ofNullable(trouble);
    }

    Result result(Tally tally, boolean simulated) {
        return new Result(
                paths.isEmpty() ? "none" : String.join(",", paths),
                ended(),
                ended() - failed,
                failed,
                reasons,
                kvBytes,
                tally.corruptBytes(),
                tally.lateWrites(),
                tally.blocksLeaked(),
                gbPerSecond(),
                latencies.nanosAt(0.5) / 1e6,
                latencies.nanosAt(0.99) / 1e6,
                stateBytes,
                movedBytes,
                faults,
                faultsMidCopy,
                simulated);
    }

    /** The JSON fields, whose names scripts depend on. */
    public record Result(
            String path,
            int requests,
            int succeeded,
            int failed,
            Map<String, Integer> reasons,
            long bytes,
            long corruptBytes,
            long lateWrites,
            long blocksLeaked,
            double gbPerSecond,
            double p50Millis,
            double p99Millis,
            long stateBytes,
            long movedBytes,
            int faults,
            int faultsMidCopy,
            boolean simulated) {}
}
