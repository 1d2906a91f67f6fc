package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.Profile;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Compares what a probe found with what a profile needs. */
public final class Hardware {
    /** A driver's own use varies by less than this. A process with the GPU open holds more. */
    private static final long MEMORY_SLACK_BYTES = 64 << 20;

    private Hardware() {}

    /**
     * The first thing that the machine lacks; empty if it has everything.
     *
     * @param rehearsal accepts doubles and any model, since the results will count for nothing
     */
    public static Optional<String> missing(Profile profile, Machine machine, boolean rehearsal) {
        return gpus(profile.gpus(), machine, rehearsal)
                .or(() -> rehearsal ? Optional.empty() : nics(profile.rdma(), machine))
                .or(() -> paths(profile, machine, rehearsal));
    }

    /** The same for the second node, which must be another machine. */
    public static Optional<String> missingOnPeer(Profile profile, Machine machine, Machine peer, boolean rehearsal) {
        String boot = machine.environment().getOrDefault("bootId", "");
        if (!rehearsal && boot.equals(peer.environment().getOrDefault("bootId", ""))) {
            return Optional.of("the peer runs on this very machine, not on a second node");
        }
        return missing(profile, peer, rehearsal).map(why -> "on the peer node, " + why);
    }

    /** Describes the first GPU whose free memory has fallen since before the run, or cannot be read. */
    public static Optional<String> unreleased(Machine before, Machine after) {
        if (after.gpus().size() < before.gpus().size()) {
            return Optional.of("a GPU cannot be opened any more: " + after.gpuProblem());
        }
        for (int i = 0; i < before.gpus().size(); i++) {
            String place = before.gpus().get(i).place();
            long was = before.gpus().get(i).bytes("freeMemoryBytes");
            long is = after.gpus().get(i).bytes("freeMemoryBytes");
            if (was < 0 || is < 0) {
                return Optional.of("the driver of " + place + " does not tell how much memory is free");
            }
            if (was - is > MEMORY_SLACK_BYTES) {
                return Optional.of(place + " has " + ((was - is) >> 20) + " MiB less free than before the run");
            }
        }
        return Optional.empty();
    }

    private static Optional<String> gpus(Profile.Gpus need, Machine machine, boolean rehearsal) {
        if (machine.gpus().size() < need.count()) {
            return Optional.of("it needs " + need.count() + " " + need.kind() + " GPU" + (need.count() == 1 ? "" : "s")
                    + " and found " + machine.gpus().size() + ": " + machine.gpuProblem());
        }
        if (rehearsal) {
            return Optional.empty();
        }
        Set<String> addresses = new HashSet<>();
        for (Machine.FoundGpu gpu : machine.gpus().subList(0, need.count())) {
            Optional<String> unfit = unfit(need, gpu);
            if (unfit.isPresent()) {
                return Optional.of(gpu.place() + " (" + gpu.name() + ") " + unfit.get());
            }
            if (!addresses.add(gpu.identity().getOrDefault("pciAddress", ""))) {
                return Optional.of(gpu.place() + " has the PCI address of another, so it is not a GPU of its own");
            }
        }
        return Optional.empty();
    }

    private static Optional<String> unfit(Profile.Gpus need, Machine.FoundGpu gpu) {
        if (gpu.simulated()) {
            return Optional.of("is a test double");
        }
        for (Map.Entry<String, List<String>> wanted : need.identity().entrySet()) {
            String value = gpu.identity().getOrDefault(wanted.getKey(), "");
            if (wanted.getValue().stream().noneMatch(word -> Profile.Gpus.hasWord(value, word))) {
                return Optional.of("has the " + wanted.getKey() + " '" + value + "', not "
                        + String.join(" or ", wanted.getValue()));
            }
        }
        long memoryMiB = Math.max(0, gpu.bytes("memoryBytes")) >> 20;
        return memoryMiB < need.minMemoryMiB()
                ? Optional.of("has " + memoryMiB + " MiB, not " + need.minMemoryMiB() + " or more")
                : Optional.empty();
    }

    private static Optional<String> nics(Profile.Nics need, Machine machine) {
        long found = machine.rdma().stream()
                .filter(nic -> nic.active() && nic.software() == need.software())
                .count();
        if (found < need.count()) {
            return Optional.of(
                    "it needs " + need.count() + " active " + (need.software() ? "Soft-RoCE" : "physical RDMA")
                            + " device" + (need.count() == 1 ? "" : "s") + " and found " + found);
        }
        // An outcome does not name its NIC, so a software device beside the physical ones could stand in for them.
        return machine.rdma().stream()
                .filter(nic -> need.count() > 0 && nic.active() && nic.software() != need.software())
                .findFirst()
                .map(nic -> "the " + (nic.software() ? "software" : "physical") + " RDMA device " + nic.name()
                        + " is active too, and could carry the bytes");
    }

    private static Optional<String> paths(Profile profile, Machine machine, boolean rehearsal) {
        for (var suite : profile.bridgedSuites()) {
            Machine.FoundPath path = machine.paths().stream()
                    .filter(found -> found.suite().equals(suite.name()))
                    .findFirst()
                    .orElse(null);
            if (path == null || !path.available()) {
                return Optional.of("the path " + suite.path() + " is not available: "
                        + (path == null ? "it was not probed" : path.reason()));
            }
            if (path.simulated() && !rehearsal) {
                return Optional.of("the path " + suite.path() + " is a test double");
            }
        }
        return Optional.empty();
    }
}
