package io.kvbridge.hwprofiles.worker;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import tools.jackson.databind.JsonNode;

/** Runs {@code kvbridge bench}, which an operator can repeat by hand from the log, in turn with a baseline. */
final class SpeedCases implements CaseRunner {
    static final List<String> BASELINES = List.of("socket", "memcpy", "one-host-run");

    private static final long POOL_BYTES = 256 << 20;
    private static final Duration BASELINE_TIME = Duration.ofMillis(400);
    private static final int ROUNDS_WHEN_SLOW = 3;

    private final Job job;
    private final Suite suite;

    SpeedCases(Job job) {
        this.job = job;
        suite = job.ownSuite();
    }

    @Override
    public Event.Finished run(String name) throws IOException, InterruptedException {
        Suite.Floor floor = suite.floorOf(name).orElseThrow();
        List<Evidence> rounds = new ArrayList<>(List.of(round(floor)));
        // One round may be slow because the machine was busy. After a miss, the median of three rounds decides.
        while (!job.rehearsal() && rounds.getFirst().ratio() < floor.floor() && rounds.size() < ROUNDS_WHEN_SLOW) {
            rounds.add(round(floor));
        }
        Evidence seen = Evidence.of(
                        rounds.stream().flatMap(round -> round.paths().stream()).toList(),
                        rounds.getFirst().sources(),
                        rounds.getFirst().destinations(),
                        rounds.stream().anyMatch(Evidence::simulated))
                .withSpeed(
                        median(rounds, Evidence::gbPerSecond),
                        median(rounds, Evidence::baselineGbPerSecond),
                        median(rounds, Evidence::ratio));
        return new Event.Finished(name, Ending.CHECKS_PASSED, seen.speedAgainst(floor.baseline()), seen);
    }

    private Evidence round(Suite.Floor floor) throws IOException, InterruptedException {
        Evidence measured = bench(
                floor.blocks(),
                floor.blockBytes(),
                suite.sources().getFirst(),
                suite.destinations().getFirst());
        long batchBytes = floor.blocks() * floor.blockBytes();
        double baseline = switch (floor.baseline()) {
            case "socket" -> Baselines.socket(batchBytes, BASELINE_TIME);
            case "memcpy" -> Baselines.memcpy(floor.blocks(), floor.blockBytes(), poolBytes(batchBytes), BASELINE_TIME);
            default -> bench(1, batchBytes, Suite.HOST, Suite.HOST).gbPerSecond();
        };
        System.out.println(floor.baseline() + " baseline: " + baseline + " GB/s");
        return measured.withSpeed(measured.gbPerSecond(), baseline, measured.gbPerSecond() / baseline);
    }

    private Evidence bench(int blocks, long blockBytes, String source, String destination)
            throws IOException, InterruptedException {
        boolean pushes = suite.usesPeer() && !suite.peerIsSource();
        MemoryLocation own = MemoryLocation.of(pushes ? source : destination);
        MemoryLocation other = MemoryLocation.of(pushes ? destination : source);
        List<String> words = new ArrayList<>(List.of(
                "bench",
                "--json",
                "--mode=" + (pushes ? "write" : "read"),
                "--blocks=" + blocks,
                "--block-bytes=" + blockBytes,
                "--pool-bytes=" + poolBytes(blocks * blockBytes),
                "--seconds=" + (job.profile().slowMachine() ? 3 : 1),
                "--timeout=" + job.profile().caseSeconds(),
                "--device=" + own.kind(),
                "--gpu-index=" + own.index(),
                "--peer-device=" + other.kind(),
                "--peer-gpu-index=" + other.index()));
        if (job.rehearsal()) {
            words.add("--warmup-seconds=0.1");
        }
        if (suite.usesPeer()) {
            words.add("--peer=" + PeerNode.serve(job));
        }
        JsonNode result = json(job.kvbridge(words));
        if (!result.path("verified").asBoolean(false)) {
            throw new IOException("bench failed: " + result.path("error").asString("its bytes were wrong"));
        }
        if (!result.path("device").asString("").equals(own.kind())) {
            throw new IOException("bench used " + result.path("device") + " memory, not " + own.kind());
        }
        return Evidence.of(
                        List.of(result.path("path").asString("none")),
                        List.of(source),
                        List.of(destination),
                        result.path("simulated").asBoolean(true))
                .withSpeed(result.path("gbPerSecond").asDouble(0), 0, 0);
    }

    private long poolBytes(long batchBytes) {
        return Math.max(job.profile().slowMachine() || job.rehearsal() ? 0 : POOL_BYTES, 2 * batchBytes);
    }

    private static JsonNode json(JvmCommand command) throws IOException, InterruptedException {
        try (ChildJvm child = ChildJvm.start(command.builder())) {
            String output = new String(child.process().getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            int exit = child.process().waitFor();
            System.out.println(output.strip());
            // A native library may have printed lines of its own.
            JsonNode result = Json.MAPPER.readTree(output.lines()
                    .filter(line -> line.startsWith("{\""))
                    .findFirst()
                    .orElse("{}"));
            if (exit != 0) {
                throw new IOException("bench exited with " + exit + ": "
                        + result.path("error").asString("see the log"));
            }
            return result;
        }
    }

    private static double median(List<Evidence> rounds, ToDoubleFunction<Evidence> figure) {
        return rounds.stream().mapToDouble(figure).sorted().toArray()[rounds.size() / 2];
    }
}
