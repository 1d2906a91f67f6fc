package io.kvbridge.hwprofiles.worker;

import io.kvbridge.hwprofiles.profile.Catalog;
import io.kvbridge.hwprofiles.profile.Suite;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Which cases there are, and what each needs of its suite. */
public final class Cases implements Catalog {
    private static final Set<String> CONTRACT = Set.copyOf(io.kvbridge.conformance.Suite.names());

    /** Whether the case passes only if the supervisor sees all its ranks exit. */
    public static boolean endsInExits(String name) {
        return name.equals(RankCases.CONTAINMENT);
    }

    @Override
    public Optional<String> refuseCase(Suite suite, String name) {
        if (RankCases.NAMES.contains(name)) {
            return unless(
                            suite.sources().size() > 1 && suite.destinations().size() > 1 && !suite.usesPeer(),
                            "needs at least two ranks a side, all on this node")
                    .or(() -> betweenBridges(suite));
        }
        if (name.equals(RankCases.FALLBACK)) {
            return unless(
                    suite.path().equals("local/ring")
                            && suite.work().size() == 1
                            && !suite.usesPeer()
                            && suite.places().noneMatch(Suite.HOST::equals),
                    "needs a suite of its own, between GPUs over local/ring");
        }
        if (ExpertCases.NAMES.contains(name)) {
            return unless(
                            suite.places().allMatch(Suite.HOST::equals) && !suite.usesPeer(),
                            "needs ranks in host memory, all on this node")
                    .or(() -> betweenBridges(suite));
        }
        if (StoreCases.NAMES.contains(name)) {
            return unless(!suite.usesPeer(), "runs on this node alone")
                    .or(() -> oneRankASide(suite))
                    .or(() -> betweenBridges(suite));
        }
        if (EngineCases.NAMES.contains(name)) {
            return unless(
                    suite.inEngines() && !suite.usesPeer(),
                    "needs the path '" + Suite.ENGINE + "', on this node alone");
        }
        if (GpuCases.isCheck(name)) {
            return oneRankASide(suite).or(() -> GpuCases.refuseCheck(suite, name));
        }
        return unless(
                        CONTRACT.contains(name),
                        "is not a known case; 'kvbridge qualify --profile NAME --list' shows some")
                .or(() -> oneRankASide(suite))
                .or(() -> betweenBridges(suite));
    }

    @Override
    public Optional<String> refuseBaseline(Suite suite, Suite.Floor floor) {
        if (floor.baseline().equals(GpuCases.BASELINE)) {
            return oneRankASide(suite).or(() -> GpuCases.refuseBenchmark(suite, floor));
        }
        return unless(
                        SpeedCases.BASELINES.contains(floor.baseline()),
                        "is not one of " + String.join(", ", SpeedCases.BASELINES) + ", " + GpuCases.BASELINE)
                .or(() -> unless(floor.blocks() * floor.blockBytes() <= 1 << 30, "takes batches of up to 1 GiB"))
                .or(() -> oneRankASide(suite))
                .or(() -> betweenBridges(suite));
    }

    /** What runs each of a job's cases. Nothing has started yet. */
    static Map<String, CaseRunner> runners(Job job, Consumer<Event> events) {
        CaseRunner contract = new ConformanceCases(job);
        CaseRunner ranks = new RankCases(job, events);
        CaseRunner experts = new ExpertCases(job);
        Map<String, CaseRunner> runners = new LinkedHashMap<>();
        for (String name : job.cases()) {
            String baseline =
                    job.ownSuite().floorOf(name).map(Suite.Floor::baseline).orElse("");
            if (SpeedCases.BASELINES.contains(baseline)) {
                runners.put(name, new SpeedCases(job));
            } else if (baseline.equals(GpuCases.BASELINE) || GpuCases.isCheck(name)) {
                runners.put(name, new GpuCases(job));
            } else if (StoreCases.NAMES.contains(name)) {
                runners.put(name, new StoreCases(job));
            } else if (EngineCases.NAMES.contains(name)) {
                runners.put(name, new EngineCases(job));
            } else if (ExpertCases.NAMES.contains(name)) {
                runners.put(name, experts);
            } else {
                runners.put(name, CONTRACT.contains(name) ? contract : ranks);
            }
        }
        return runners;
    }

    private static Optional<String> betweenBridges(Suite suite) {
        return unless(
                !suite.inOneProcess() && !suite.inEngines(),
                "needs a path between processes, not '" + suite.path() + "'");
    }

    private static Optional<String> oneRankASide(Suite suite) {
        return unless(suite.places().count() == 2, "needs one source and one destination");
    }

    /** Fails the running case. */
    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    static Optional<String> unless(boolean fine, String complaint) {
        return fine ? Optional.empty() : Optional.of(complaint);
    }
}
