package io.kvbridge.hwprofiles.worker;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.Status;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import tools.jackson.databind.JsonNode;

/**
 * Runs the Python package's checks of a real vLLM, with the {@code python3} on the path. Each check is one case.
 */
final class EngineCases implements CaseRunner {
    private static final String PREFIX = "engine.";
    static final List<String> NAMES = List.of(PREFIX + "vllm-handoff", PREFIX + "vllm-store");

    private static final String MODEL_VARIABLE = "KVBRIDGE_MODEL";
    private static final String FIND_PACKAGES = """
            import importlib.metadata as metadata, kvbridge
            print("vLLM", metadata.version("vllm"), "and vllm-router", metadata.version("vllm-router"))
            """;

    private final Suite suite;

    EngineCases(Job job) {
        suite = job.ownSuite();
    }

    /** Whether the checks can run here. */
    static Machine.FoundPath probe(Suite suite) {
        boolean found = false;
        String reason;
        if (gpus(suite) > 0 && model().isEmpty()) {
            reason = "set " + MODEL_VARIABLE + " to the model that the engines are to serve";
        } else {
            try {
                Process python = new ProcessBuilder("python3", "-c", FIND_PACKAGES)
                        .redirectErrorStream(true)
                        .start();
                String last = lastLine(python);
                found = python.onExit().join().exitValue() == 0;
                reason = found ? last : "python3 needs kvbridge, vllm and vllm-router: " + last;
            } catch (IOException e) {
                reason = String.valueOf(e.getMessage());
            }
        }
        return new Machine.FoundPath(suite.name(), suite.path(), found, reason, false);
    }

    @Override
    public Event.Finished run(String name) throws IOException {
        List<String> words = new ArrayList<>(
                List.of("python3", "-m", "kvbridge.engine_checks", name.substring(PREFIX.length()), "--json"));
        words.addAll(gpus(suite) > 0 ? List.of("--device=gpu", "--model=" + model()) : List.of("--device=cpu"));
        suite.options().forEach((option, value) -> words.add("--" + option + "=" + value));
        System.out.println("$ " + String.join(" ", words));

        ProcessBuilder command = new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.INHERIT);

        try (ChildJvm checks = ChildJvm.start(command)) {
            String report = lastLine(checks.process());
            System.out.println(report);
            return judge(suite, name, report, checks.process().onExit().join().exitValue());
        }
    }

    /** It passes only if every one of the check's own cases did, on as many GPUs as the suite names. */
    static Event.Finished judge(Suite suite, String name, String report, int exit) {
        Cases.require(report.startsWith("{"), "the check exited with " + exit + " and no report; see the log");
        JsonNode root = Json.MAPPER.readTree(report);
        List<String> others = root.path("cases")
                .valueStream()
                .filter(one -> !one.path("status").asString("").equals(Status.PASS.name()))
                .map(one -> one.path("name").asString("") + ": "
                        + one.path("status").asString("") + " "
                        + one.path("detail").asString(""))
                .toList();
        Cases.require(others.isEmpty(), String.join("\n", others));
        Cases.require(
                exit == 0 && !root.path("cases").isEmpty(),
                "the check exited with " + exit + " after " + root.path("cases").size() + " cases");
        Cases.require(
                root.path("gpus").asInt(0) >= gpus(suite),
                "the engines had " + root.path("gpus").asInt(0) + " GPUs, not " + gpus(suite));
        return new Event.Finished(
                name,
                Ending.CHECKS_PASSED,
                root.path("cases").size() + " cases passed on vLLM "
                        + root.path("version").asString("") + " with the model "
                        + root.path("model").asString(""),
                Evidence.of(List.of(Suite.ENGINE), suite.sources(), suite.destinations(), false));
    }

    private static long gpus(Suite suite) {
        return suite.places()
                .filter(place -> !place.equals(Suite.HOST))
                .distinct()
                .count();
    }

    private static String model() {
        return Objects.requireNonNullElse(System.getenv(MODEL_VARIABLE), "");
    }

    private static String lastLine(Process process) {
        return process.inputReader(StandardCharsets.UTF_8)
                .lines()
                .filter(line -> !line.isBlank())
                .reduce("", (_, later) -> later);
    }
}
