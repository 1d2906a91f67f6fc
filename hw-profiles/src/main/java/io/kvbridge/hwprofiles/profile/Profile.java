package io.kvbridge.hwprofiles.profile;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a machine must have, and the exact cases that it must pass.
 *
 * @param startupSeconds from starting a worker until it and its ranks are ready
 * @param runSeconds for the whole run
 * @param slowMachine smaller copies and longer waits, for a machine under emulation
 * @param notProven what a pass does not show
 */
public record Profile(
        String name,
        String description,
        Gpus gpus,
        Nics rdma,
        int startupSeconds,
        int caseSeconds,
        int runSeconds,
        boolean slowMachine,
        List<Suite> suites,
        List<String> notProven) {

    public static final String PROCESSES_ENDED = "cleanup/processes-ended";
    public static final String GPU_MEMORY_RELEASED = "cleanup/gpu-memory-released";

    /**
     * The GPUs that the profile needs; a count of 0 means none.
     *
     * @param identity maps keys of {@code Gpu.identity()} to words; the value must contain one of them
     */
    public record Gpus(String kind, int count, Map<String, List<String>> identity, long minMemoryMiB) {
        public static final Gpus NONE = new Gpus("none", 0, Map.of(), 0);

        /** Whole words only, since a GH200 is not an H200. */
        public static boolean hasWord(String value, String word) {
            return Pattern.compile("(?<!\\p{Alnum})" + Pattern.quote(word) + "(?!\\p{Alnum})", Pattern.CASE_INSENSITIVE)
                    .matcher(value)
                    .find();
        }
    }

    /** The active RDMA devices that the profile needs: Soft-RoCE ones, or else physical ones. */
    public record Nics(int count, boolean software) {
        public static final Nics NONE = new Nics(0, false);
    }

    /** False if there is nothing to run but the cleanup checks. */
    public boolean hasCases() {
        return suites.stream().anyMatch(suite -> !suite.work().isEmpty());
    }

    /** True if a suite runs against a second node. */
    public boolean needsPeer() {
        return suites.stream().anyMatch(Suite::usesPeer);
    }

    /** The suites that need a path between bridges. */
    public List<Suite> bridgedSuites() {
        return suites.stream().filter(suite -> !suite.inOneProcess()).toList();
    }

    /** The checks that the supervisor itself makes once the suites are over. */
    public List<String> cleanupCases() {
        return gpus.count() == 0 ? List.of(PROCESSES_ENDED) : List.of(PROCESSES_ENDED, GPU_MEMORY_RELEASED);
    }

    /** Every name that a report must account for, known gaps too. */
    public List<String> caseNames() {
        return Stream.concat(
                        suites.stream().flatMap(suite -> suite.work().stream().map(suite::fullName)),
                        cleanupCases().stream())
                .toList();
    }
}
