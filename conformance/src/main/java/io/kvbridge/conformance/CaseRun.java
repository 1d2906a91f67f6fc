package io.kvbridge.conformance;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One run of one case: its bridges, what it has seen, and the checks with which every case ends. */
final class CaseRun {
    static final int PLANES = 4;
    static final int BLOCK_BYTES = 32 * 1024;
    /** A deadline that no case reaches, so that an operation which ends was ended by something else. */
    static final Duration NEVER = Duration.ofDays(1);

    // Allows for the JDK's temporary buffers. The baseline never moves, so small leaks still add up past this.
    private static final long NATIVE_SLACK_BYTES = 128 * 1024;

    static final String DESCRIPTORS = "descriptors";
    static final String NATIVE_BYTES = "native bytes";

    final Subject subject;
    /** These apply to the bridges that start after they are set. */
    Duration grace = Duration.ofMillis(50);

    Duration drainTimeout = NEVER;
    final Map<String, String> options = new HashMap<>();

    /** Without a valve, nothing stands between the core and the transport. */
    boolean valved = true;

    /** Whether the SPI's objects are wrapped, so that a call can be made to throw or to wait. */
    boolean injectable;

    /** What a case with many rounds is doing now, for the message of a failure. */
    String context = "";

    /** How much of a resource the JDK itself may lose between two leak checks, by the resource's name. */
    Map<String, Integer> jdkLosses = Map.of();

    /** How long threads and memory may take to go once the bridges have closed. */
    Duration leakLimit;

    /** The process of a destination whose bridge has stopped for good. It ends before the source closes. */
    @Nullable
    Worker stoppedReader;

    private final WorkerPair workers;
    private final Map<Role, Endpoint> current = new EnumMap<>(Role.class);
    private final List<Endpoint> endpoints = new ArrayList<>();
    private final Set<Worker> usedWorkers = new LinkedHashSet<>();
    private final Map<Role, String> devices = new EnumMap<>(Role.class);
    private final Set<String> paths = new TreeSet<>();
    private final StringJoiner notes = new StringJoiner("; ");
    private boolean simulated;

    CaseRun(WorkerPair workers) {
        this.workers = workers;
        subject = workers.subject;
        leakLimit = subject.waitLimit();
        // Small windows put many boundaries into each copy. The long peer timeout keeps a frozen peer's link open.
        options.put("window-bytes", Integer.toString(PLANES * BLOCK_BYTES));
        options.put("bulk-pipes", "2");
        options.put("probe-timeout-millis", Long.toString(subject.waitLimit().toMillis()));
        options.put("peer-timeout-millis", Long.toString(Duration.ofHours(1).toMillis()));
    }

    /** The blocks of an ordinary handoff. */
    int blocks() {
        return (int) (128 * subject.sizeScale);
    }

    long bytes() {
        return (long) blocks() * PLANES * BLOCK_BYTES;
    }

    int seed() {
        return workers.seed();
    }

    Map<Mode, Map<Role, int[]>> spiCallCounts() {
        return workers.spiCallCounts;
    }

    /** A side's process, which starts on first use. */
    Worker worker(Role role) {
        return workers.worker(role);
    }

    /** A side's current bridge, which starts on first use. */
    Endpoint endpoint(Role role) {
        Endpoint endpoint = current.get(role);
        return endpoint != null ? endpoint : restart(role, 0);
    }

    Endpoint source() {
        return endpoint(Role.SOURCE);
    }

    Endpoint destination() {
        return endpoint(Role.DESTINATION);
    }

    /** Starts a bridge that takes over as the side's own, in a new process if the old one is dead. */
    Endpoint restart(Role role, int port) {
        Endpoint endpoint = start(role, port);
        current.put(role, endpoint);
        return endpoint;
    }

    /** One more bridge in a side's process. */
    Endpoint another(Role role) {
        return start(role, 0);
    }

    private Endpoint start(Role role, int port) {
        Endpoint endpoint = new Endpoint(this, role, workers.worker(role), port);
        endpoints.add(endpoint);
        usedWorkers.add(endpoint.worker);
        devices.put(role, endpoint.api.device());
        simulated |= endpoint.api.simulated();
        return endpoint;
    }

    /** Waits for a condition, and fails the case if the subject's patience runs out first. */
    void eventually(String what, BooleanSupplier condition) {
        Violation.HANG.unless(
                waitFor(subject.waitLimit(), condition),
                "waited " + subject.waitLimit().toSeconds() + " s until " + what);
    }

    <T> T await(String what, Supplier<Optional<T>> value) {
        eventually(what, () -> value.get().isPresent());
        return value.get().orElseThrow();
    }

    /** Waits for a condition, and says whether it came within the limit. */
    static boolean waitFor(Duration limit, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (true) {
            // Read before the condition, so that a pause of this process is not taken for a hang.
            long waited = System.nanoTime() - start;
            boolean held = condition.getAsBoolean();
            if (held || waited > limit.toNanos()) {
                return held;
            }
            LockSupport.parkNanos(Math.min(Math.clamp(waited / 4, 500_000, 50_000_000), limit.toNanos() - waited));
        }
    }

    /** Notes an outcome's path, and checks it and the reason. */
    Outcome expect(String whose, Outcome outcome, Reason... allowed) {
        Violation.WRONG_OUTCOME.unless(
                List.of(allowed).contains(outcome.reason()) && outcome.succeeded() == (outcome.reason() == Reason.NONE),
                whose + " should end with " + Arrays.toString(allowed) + ", but is " + outcome);
        if (!outcome.path().equals("none")) {
            for (String path : outcome.path().split(",", -1)) {
                Violation.WRONG_OUTCOME.unless(path.startsWith(subject.path), whose + " took the path " + path);
                paths.add(path);
            }
        }
        return outcome;
    }

    /** Checks that a call is refused up front. */
    void refused(String what, Class<? extends RuntimeException> refusal, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException e) {
            if (refusal.isInstance(e)) {
                return;
            }
            throw e;
        }
        throw Violation.NOT_REFUSED.of(what);
    }

    /** Thaws every worker and opens every valve, so that whatever is still on its way can land. */
    void resumeAll() {
        endpoints.forEach(endpoint -> endpoint.worker.thaw());
        endpoints.stream().filter(Endpoint::open).forEach(endpoint -> endpoint.valve.open());
    }

    /**
     * Resumes everything, and requires a new handoff to succeed. Bytes that were held back land before it does.
     */
    void verifyPath(Mode mode) {
        resumeAll();
        Handoff handoff = new Handoff(this, mode, 8);
        handoff.start();
        handoff.succeed();
    }

    /** Checks that every block that was handed back has come back, and still holds its marker. */
    void checkMarkers() {
        endpoints.stream().filter(Endpoint::open).forEach(Endpoint::checkMarkers);
    }

    /**
     * The checks that end every case: no block is held, no marker has changed, and the closed bridges leak nothing.
     */
    void finish() {
        resumeAll();
        checkMarkers();
        endpoints.reversed().forEach(Endpoint::finish);
        forgetEndpoints();
        usedWorkers.stream().filter(Worker::alive).forEach(this::checkNothingLeft);
        usedWorkers.clear();
    }

    /** Lets the next round of a case start with new bridges. The case has closed the old ones. */
    void forgetEndpoints() {
        endpoints.clear();
        current.clear();
        usedWorkers.stream().filter(Worker::alive).forEach(worker -> worker.api.forgetAllBut(List.of()));
    }

    private void checkNothingLeft(Worker worker) {
        if (worker.baselineOutdated) {
            worker.baselineOutdated = false;
            worker.baseline.putAll(worker.resourceCounts(false));
            return;
        }
        // One that the case restarted has no baseline yet.
        if (!worker.baseline.isEmpty()
                && !grown(worker, false).isEmpty()
                && !waitFor(leakLimit, () -> grown(worker, true).isEmpty())) {
            throw Violation.LEAK.of("after its bridges closed, a worker has more " + grown(worker, true));
        }
        for (String name : jdkLosses.keySet()) {
            Long before = worker.baseline.get(name);
            long now = before == null ? 0 : worker.resourceCounts(false).getOrDefault(name, 0L);
            if (before != null && now > before + noise(name)) {
                worker.baseline.put(name, now);
                note((now - before) + " " + name + " were lost");
            }
        }
    }

    private static long noise(String name) {
        return name.equals(NATIVE_BYTES) ? NATIVE_SLACK_BYTES : 0;
    }

    private List<String> grown(Worker worker, boolean collect) {
        Map<String, Long> now = worker.resourceCounts(collect);
        List<String> grown = new ArrayList<>();
        worker.baseline.forEach((name, before) -> {
            long count = now.getOrDefault(name, 0L);
            if (count > before + noise(name) + jdkLosses.getOrDefault(name, 0)) {
                grown.add(name + ": " + count + ", from " + before);
            }
        });
        return grown;
    }

    void note(String text) {
        notes.add(text);
    }

    String notes() {
        return notes.toString();
    }

    /** How far a case with many rounds had come; otherwise empty. */
    String progress() {
        return context.isEmpty() ? "" : "; when " + context + (notes.length() == 0 ? "" : "; " + notes);
    }

    Set<String> paths() {
        return Collections.unmodifiableSet(paths);
    }

    List<String> devices() {
        return List.copyOf(devices.values());
    }

    boolean simulated() {
        return simulated;
    }
}
