package io.kvbridge.hwprofiles.worker;

import static io.kvbridge.hwprofiles.worker.Cases.require;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.conformance.Worker;
import io.kvbridge.conformance.worker.WorkerApi;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.process.ProcessId;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** One request across several ranks a side, in which every destination rank reads a share from every source rank. */
final class RankCases implements CaseRunner {
    static final String CONTAINMENT = "ranks.containment";
    static final List<String> NAMES = List.of("ranks.handoff", "ranks.cancel", "ranks.timeout", CONTAINMENT);

    /** IPC is on at the destination only. The copy must fall back to the suite's path, and report that path. */
    static final String FALLBACK = "ipc.falls-back";

    private static final int CONTAINED = 70;
    private static final Duration NEVER = Duration.ofDays(1);
    private static final long SHARE_BYTES = (long) Rank.SHARE_BLOCKS * Rank.PLANES * Rank.BLOCK_BYTES;

    private final Suite suite;
    private final Consumer<Event> events;
    private final Duration limit;
    private final Duration deadline;
    private final List<Worker> workers = new ArrayList<>();
    private final List<Rank> sources = new ArrayList<>();
    private final List<Rank> destinations = new ArrayList<>();
    private final Set<String> paths = new HashSet<>();
    private int seeds;

    /** One side of a share. Its blocks are filled with a marker as soon as they are released. */
    private record End(Rank rank, Lease lease, int marker, Operation operation, WorkerApi.Reuse reuse) {}

    private record Share(End from, End to) {}

    RankCases(Job job, Consumer<Event> events) {
        this.events = events;
        suite = job.ownSuite();
        limit = Duration.ofSeconds((long) (60 * job.patience()));
        deadline = Duration.ofSeconds((long) (4 * job.patience()));
    }

    @Override
    public void start() throws IOException {
        String secret = UUID.randomUUID().toString();
        String destinationPaths = suite.cases().contains(FALLBACK) ? "local" : suite.path();
        for (String place : suite.places().toList()) {
            String allowed = workers.size() < suite.sources().size() ? suite.path() : destinationPaths;
            workers.add(Worker.start(allowed, MemoryLocation.of(place).side(suite), secret, limit));
        }
        for (Worker worker : workers.subList(0, suite.sources().size())) {
            sources.add(new Rank(
                    "source rank " + sources.size(),
                    worker,
                    suite.destinations().size(),
                    NEVER));
        }
        for (Worker worker : workers.subList(sources.size(), workers.size())) {
            destinations.add(new Rank("destination rank " + destinations.size(), worker, sources.size(), deadline));
        }
    }

    @Override
    public Event.Finished run(String name) throws IOException {
        boolean reusable = false;
        try {
            if (workers.isEmpty()) {
                start();
            }
            paths.clear();
            List<String> from = devices(sources);
            List<String> to = devices(destinations);
            boolean simulated = workers.stream().anyMatch(worker -> worker.api().simulated());
            handOff(0);
            switch (name) {
                case "ranks.cancel" -> cancel();
                case "ranks.timeout" -> timeOut();
                case CONTAINMENT -> contain();
                default -> handOff(1);
            }
            reusable = !name.equals(CONTAINMENT);
            return new Event.Finished(name, Ending.CHECKS_PASSED, "", Evidence.of(paths, from, to, simulated));
        } finally {
            if (!reusable) {
                close();
            }
        }
    }

    private void handOff(int half) {
        for (Share share : request(half, NEVER)) {
            settle(share.to(), Reason.NONE);
            settle(share.from(), Reason.NONE);
            require(
                    share.to().reuse().matchedAtRelease() == Rank.SHARE_BLOCKS * Rank.PLANES,
                    share.to().rank().name + " succeeded with wrong bytes from "
                            + share.from().rank().name);
        }
    }

    /** The first source rank gives up, and then the scheduler cancels the rest of the request at its destinations. */
    private void cancel() {
        List<Share> shares = holdInMidCopy(NEVER);
        for (Share share : shares) {
            boolean bySource = share.from().rank().equals(sources.getFirst());
            (bySource ? share.from() : share.to()).operation().cancel();
            settle(share.to(), bySource ? Reason.PEER_CANCELLED : Reason.CANCELLED);
            settle(share.from(), bySource ? Reason.CANCELLED : Reason.PEER_CANCELLED);
        }
        checkNoLateWrite(shares);
    }

    /** The destinations get their blocks back with no help from the sources, which are frozen. */
    private void timeOut() {
        List<Share> shares = holdInMidCopy(deadline);
        sources.forEach(rank -> rank.worker.freeze());
        shares.forEach(share -> settle(share.to(), Reason.TIMED_OUT));
        sources.forEach(rank -> rank.worker.thaw());
        shares.forEach(share -> settle(share.from(), Reason.PEER_TIMED_OUT));
        checkNoLateWrite(shares);
    }

    /** No destination can prove that its reads have stopped, so each one's hook ends it. The sources then shut down. */
    private void contain() throws IOException {
        List<ProcessId> ranks = new ArrayList<>();
        for (Worker worker : workers) {
            ranks.add(ProcessTable.ofThisSystem().at(worker.api().pid()).orElseThrow());
        }
        events.accept(new Event.Ranks(ranks));
        List<Share> shares = holdInMidCopy(NEVER);
        for (Rank rank : destinations) {
            require(rank.handle.valve().pulls(), "only a puller's drain can stall, and " + suite.path() + " is a pipe");
            rank.api.haltOnQuarantine(CONTAINED);
            rank.handle.valve().ignoreForce();
        }
        // Cancel at the sources, since a destination may exit before it could answer.
        shares.forEach(share -> share.from().operation().cancel());
        for (int i = 0; i < destinations.size(); i++) {
            Rank rank = destinations.get(i);
            long pid = ranks.get(sources.size() + i).pid();
            eventually(
                    rank.name + " is ended by its containment hook",
                    () -> ProcessHandle.of(pid).isEmpty());
            int status = rank.worker.exit();
            require(status == CONTAINED, rank.name + " exited with " + status + ", not through its containment hook");
        }
        shares.forEach(share -> settle(share.from(), Reason.CANCELLED));
        for (Rank rank : sources) {
            // Kill them, as an engine does once it has lost a rank. A clean shutdown could wait for the dead ranks.
            rank.worker.kill();
        }
    }

    private List<Share> holdInMidCopy(Duration timeout) {
        destinations.forEach(rank -> rank.handle.valve().shutAfter(SHARE_BYTES / 2));
        List<Share> shares = request(0, timeout);
        for (Rank rank : destinations) {
            eventually(rank.name + " is in mid-copy", rank.handle.valve()::holding);
        }
        return shares;
    }

    private void checkNoLateWrite(List<Share> shares) {
        destinations.forEach(rank -> rank.handle.valve().open());
        // Once a later request has completed, any late bytes of the first have arrived too.
        handOff(1);
        for (Share share : shares) {
            for (End end : List.of(share.from(), share.to())) {
                require(
                        end.rank().holds(end.lease().blocks(), end.marker()),
                        "a late write hit the blocks of " + end.rank().name);
            }
        }
    }

    private List<Share> request(int half, Duration timeout) {
        List<Share> shares = new ArrayList<>();
        for (int s = 0; s < sources.size(); s++) {
            for (int d = 0; d < destinations.size(); d++) {
                Rank from = sources.get(s);
                Rank to = destinations.get(d);
                int seed = ++seeds;
                from.api.fill(from.pool, from.blocks(half, d), seed);
                Lease prompt = from.pool.claim(from.blocks(half, d));
                Grant grant = from.handle.bridge().grantRead(from.api.options().timeout(NEVER), prompt.view());
                Lease slots = to.pool.claim(to.blocks(half, s));
                Operation read = to.handle
                        .bridge()
                        .read(
                                to.api.decode(grant.ticket().encode()),
                                to.api.options().timeout(timeout),
                                slots.view());
                shares.add(new Share(end(from, prompt, grant, seed), end(to, slots, read, seed)));
            }
        }
        return shares;
    }

    private End end(Rank rank, Lease lease, Operation operation, int seed) {
        int marker = ++seeds;
        return new End(rank, lease, marker, operation, rank.api.reuse(lease, seed, marker));
    }

    private void settle(End end, Reason expected) {
        eventually(end.rank().name + " settles", () -> end.operation().poll().isPresent());
        Outcome outcome = end.operation().poll().orElseThrow();
        require(outcome.reason() == expected, end.rank().name + " should end with " + expected + ", but is " + outcome);
        paths.add(outcome.path());
        eventually(end.rank().name + " has its blocks back", end.reuse()::done);
    }

    private void eventually(String what, BooleanSupplier condition) {
        Deadline until = Deadline.in(limit);
        while (!condition.getAsBoolean()) {
            require(until.pause(), "waited " + limit.toSeconds() + " s until " + what);
        }
    }

    private static List<String> devices(List<Rank> ranks) {
        return ranks.stream()
                .map(rank -> MemoryLocation.named(rank.api.device()))
                .toList();
    }

    @Override
    public void close() {
        workers.forEach(Worker::kill);
        workers.clear();
        sources.clear();
        destinations.clear();
    }
}
