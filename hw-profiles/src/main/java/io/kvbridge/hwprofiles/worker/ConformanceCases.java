package io.kvbridge.hwprofiles.worker;

import io.kvbridge.conformance.CaseResult;
import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cases of the conformance suite. */
final class ConformanceCases implements CaseRunner {
    private static final double SLOW_SIZE_SCALE = 1.0 / 16;

    private final Job job;
    private @Nullable Suite suite;

    ConformanceCases(Job job) {
        this.job = job;
    }

    @Override
    public void start() throws IOException {
        suite = new Suite(subject());
        CaseResult started = suite.start();
        if (started.status() != CaseResult.Status.PASS) {
            throw new IOException("the first handoff failed: " + started.detail());
        }
    }

    private Subject subject() throws IOException {
        var own = job.ownSuite();
        Subject subject = Subject.of(own.path())
                .source(MemoryLocation.of(own.sources().getFirst()).side(own))
                .destination(MemoryLocation.of(own.destinations().getFirst()).side(own))
                .patience(job.patience())
                .sizeScale(job.profile().slowMachine() || job.rehearsal() ? SLOW_SIZE_SCALE : 1);
        if (!own.usesPeer()) {
            return subject;
        }
        String address = PeerNode.hostWorkers(job);
        // The second node is the destination unless the subject is reversed.
        return own.peerIsSource()
                ? subject.reversed().peer(address, PeerNode.secret()).reversed()
                : subject.peer(address, PeerNode.secret());
    }

    @Override
    public Event.Finished run(String name) {
        Suite running = Objects.requireNonNull(suite);
        CaseResult result = running.run(name);
        CaseResult witness = result;
        // A case that ends before a byte moves reports no path. Run a handoff on the same workers to learn it.
        if (result.status() == CaseResult.Status.PASS
                && (!job.ownSuite().isShownBy(result.paths())
                        || result.devices().size() < 2)) {
            witness = running.start().check();
        }
        Ending ending = switch (result.status()) {
            case PASS -> Ending.CHECKS_PASSED;
            case FAIL -> Ending.CHECK_FAILED;
            case NOT_APPLICABLE, NOT_RUN_HARDWARE -> Ending.SKIPPED;
        };
        List<String> devices =
                witness.devices().stream().map(MemoryLocation::named).toList();
        return new Event.Finished(
                name,
                ending,
                result.detail(),
                Evidence.of(
                        Stream.concat(result.paths().stream(), witness.paths().stream())
                                .toList(),
                        devices.stream().limit(1).toList(),
                        devices.stream().skip(1).toList(),
                        result.simulated() || witness.simulated()));
    }

    @Override
    public void close() {
        if (suite != null) {
            suite.close();
        }
    }
}
