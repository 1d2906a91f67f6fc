package io.kvbridge.conformance;

import io.kvbridge.UnavailableException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs cases on one subject, one at a time, with each side in a process of its own. From JUnit:
 *
 * {@snippet :
 * Stream<DynamicTest> conforms() {
 *     return Suite.cases(Subject.of("tcp")).map(c -> dynamicTest(c.name(), c::check));
 * }
 * }
 */
public final class Suite implements AutoCloseable {
    private static final List<Case> STANDARD_CASES = Stream.of(
                    CopyCases.all(),
                    StageCases.all(),
                    SharingCases.all(),
                    DrainCases.all(),
                    CallerCases.all(),
                    ShutdownCases.all(),
                    PeerCases.all())
            .flatMap(List::stream)
            .toList();

    /** The standard cases, and the slow ones that run only if a pattern names them. */
    private static final List<Case> CASES = Stream.of(STANDARD_CASES, LinkCases.all(), ShortageCases.all())
            .flatMap(List::stream)
            .toList();

    private final WorkerPair workers;

    /** A case that is yet to run. */
    public record Pending(String name, Suite suite) {
        /** Runs it, and throws as {@link CaseResult#check} does. */
        public CaseResult check() {
            return suite.run(name).check();
        }
    }

    /** Starts nothing until a case runs. */
    public Suite(Subject subject) {
        workers = new WorkerPair(subject);
    }

    /**
     * The names of the cases that match any pattern, in which {@code *} stands for any text. With no pattern, the
     * standard cases: all but {@code shortage.*} and {@code links.*}.
     *
     * @throws IllegalArgumentException if a pattern matches no case
     */
    public static List<String> names(String... patterns) {
        if (patterns.length == 0) {
            return STANDARD_CASES.stream().map(Case::name).toList();
        }
        List<String> all = CASES.stream().map(Case::name).toList();
        Set<String> chosen = new HashSet<>();
        for (String pattern : patterns) {
            Pattern regex = Pattern.compile(Pattern.quote(pattern).replace("*", "\\E.*\\Q"));
            List<String> matching =
                    all.stream().filter(regex.asMatchPredicate()).toList();
            if (matching.isEmpty()) {
                throw new IllegalArgumentException("no conformance case is named " + pattern);
            }
            chosen.addAll(matching);
        }
        return all.stream().filter(chosen::contains).toList();
    }

    /** The cases that {@link #names} gives, on a suite that closes with the stream. */
    public static Stream<Pending> cases(Subject subject, String... patterns) {
        List<String> names = names(patterns);
        Suite suite = new Suite(subject);
        return names.stream().map(name -> new Pending(name, suite)).onClose(suite::close);
    }

    /** Starts both workers now, and moves a few blocks each way. The first case would otherwise do so. */
    public CaseResult start() {
        return run(new Case("start", caseRun -> caseRun.verifyPath(Mode.READ)));
    }

    /** Runs one case. A failure is a result, and the next case starts with fresh workers. */
    public CaseResult run(String name) {
        return run(CASES.stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("no conformance case is named " + name)));
    }

    /** Injects a fault into each of this many transfers. The seed picks the faults. */
    public CaseResult soak(int faults, long seed) {
        return run(new Case("soak", new FaultSoak(faults, seed)::run));
    }

    /** Has the workers run short this many times. The subject must come from {@link Collector#applyTo}. */
    CaseResult shortageSoak(Shortage kind, int shortages, long seed) {
        return run(new Case("shortage-soak." + kind, run -> ShortageSoak.run(run, kind, shortages, seed)));
    }

    /** Has fresh workers run short while they first use the library. The subject is as for {@link #shortageSoak}. */
    CaseResult shortageAtFirstUse(Shortage kind, long seed) {
        return run(new Case("first-use." + kind, run -> FirstUseShortage.run(run, kind, seed)));
    }

    /** Runs this many transfers, and fails if heap, native memory, threads or descriptors grow. */
    public CaseResult flatness(int transfers) {
        return run(new Case("flatness", caseRun -> GrowthCheck.run(caseRun, transfers)));
    }

    /** Measures how soon each side has its blocks back while its peer is frozen. The figures are in the detail. */
    public CaseResult releaseTimes(int rounds) {
        return run(new Case("release-times", caseRun -> ReleaseTimes.run(caseRun, rounds)));
    }

    CaseResult run(Case chosen) {
        long start = System.nanoTime();
        CaseRun caseRun = new CaseRun(workers);
        CaseResult.Status status = CaseResult.Status.PASS;
        String detail;
        try {
            warmUp();
            try {
                chosen.steps().accept(caseRun);
            } catch (Case.NotApplicable e) {
                status = CaseResult.Status.NOT_APPLICABLE;
                caseRun.note(String.valueOf(e.getMessage()));
            }
            caseRun.finish();
            detail = caseRun.notes();
        } catch (AssertionError | RuntimeException e) {
            boolean absent = e.getCause() instanceof UnavailableException;
            status = absent ? CaseResult.Status.NOT_RUN_HARDWARE : CaseResult.Status.FAIL;
            String logs = workers.killAndCollectLogs();
            detail = absent ? String.valueOf(e.getMessage()) : describe(e) + caseRun.progress() + logs;
        }
        Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
        return new CaseResult(
                chosen.name(), status, detail, caseRun.paths(), caseRun.devices(), caseRun.simulated(), elapsed);
    }

    /** Libraries keep some threads and descriptors after their first use, so the baseline is taken after a handoff. */
    private void warmUp() {
        List<Worker> both = List.of(workers.worker(Role.SOURCE), workers.worker(Role.DESTINATION));
        if (both.stream().anyMatch(worker -> worker.baseline.isEmpty())) {
            CaseRun caseRun = new CaseRun(workers);
            for (Mode mode : Mode.values()) {
                caseRun.verifyPath(mode);
            }
            caseRun.finish();
            both.stream()
                    .filter(worker -> worker.baseline.isEmpty())
                    .forEach(worker -> worker.baseline.putAll(worker.resourceCounts(false)));
        }
    }

    private static String describe(Throwable failure) {
        String steps = Arrays.stream(failure.getStackTrace())
                .filter(frame -> frame.getClassName().startsWith(Suite.class.getPackageName()))
                .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                .limit(6)
                .collect(Collectors.joining(", "));
        return (failure instanceof AssertionError ? failure.getMessage() : failure.toString()) + " (at " + steps + ")";
    }

    /** Kills the workers. */
    @Override
    public void close() {
        workers.close();
    }
}
