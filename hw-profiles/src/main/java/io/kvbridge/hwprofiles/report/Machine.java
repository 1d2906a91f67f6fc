package io.kvbridge.hwprofiles.report;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a probe found.
 *
 * @param environment versions of the kernel, the runtime and the drivers
 * @param gpuProblem why the next GPU could not be opened
 */
public record Machine(
        Map<String, String> environment,
        List<FoundGpu> gpus,
        String gpuProblem,
        List<FoundNic> rdma,
        List<FoundPath> paths) {

    public static final Machine UNKNOWN = new Machine(Map.of(), List.of(), "", List.of(), List.of());

    /** The key in {@link #environment} for the versions of the GPUs' video BIOS and firmware. */
    public static final String GPU_FIRMWARE = "gpuFirmware";

    /** The same for all containers of one machine, until it restarts. */
    public Optional<String> bootId() {
        return Optional.ofNullable(environment.get("bootId"));
    }

    /** A GPU, and what its driver says of it. */
    public record FoundGpu(String place, Map<String, String> identity, boolean simulated) {
        public String name() {
            return identity.getOrDefault("name", "unnamed");
        }

        /** The value of a key such as {@code memoryBytes}; -1 if the driver does not tell. */
        public long bytes(String key) {
            String value = identity.getOrDefault(key, "");
            return value.matches("\\d{1,18}") ? Long.parseLong(value) : -1;
        }
    }

    /** An RDMA device that the kernel lists. */
    public record FoundNic(String name, String driver, String firmware, boolean software, boolean active) {}

    /** A path as one suite's options find it. */
    public record FoundPath(String suite, String path, boolean available, String reason, boolean simulated) {}
}
