package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.Numa;
import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Objects;

/** Reads from sysfs how far a NIC is from some memory. What sysfs does not say counts as far. */
final class Topology {
    static final int SAME_SWITCH = 0;
    static final int SAME_HOST_BRIDGE = 1;
    static final int SAME_NODE = 2;
    static final int FAR = 3;

    private Topology() {}

    /** Here and below, {@code nic} is the device's folder: {@code /sys/class/infiniband/mlx5_0}. */
    static int distanceToGpu(Path nic, String pciAddress) throws IOException {
        try {
            Path sys = nic.resolve("../../..").normalize();
            Path gpu = sys.resolve("bus/pci/devices", pciAddress.toLowerCase(Locale.ROOT))
                    .toRealPath();
            Path card = nic.resolve("device").toRealPath();
            // Each is .../pci0000:00/ROOT PORT/BRIDGES.../DEVICE.
            Path shared = gpu;
            while (!card.startsWith(shared)) {
                shared = Objects.requireNonNull(shared.getParent());
            }
            if (String.valueOf(shared.getFileName()).startsWith("pci")) {
                return SAME_HOST_BRIDGE;
            }
            return shared.toString().contains("/pci") ? SAME_SWITCH : distanceToNode(nic, Numa.nodeOf(gpu));
        } catch (IOException e) {
            Shortage.ruleOut(e);
            return FAR;
        }
    }

    static int distanceToNode(Path nic, int node) throws IOException {
        return node >= 0 && node == Numa.nodeOf(nic.resolve("device")) ? SAME_NODE : FAR;
    }

    static String driverOf(Path nic) {
        try {
            return String.valueOf(nic.resolve("device/driver").toRealPath().getFileName());
        } catch (IOException e) {
            // Soft-RoCE has no device of its own, and names the network interface that it runs on instead.
            return Files.exists(nic.resolve("parent")) ? "rxe" : "unknown";
        }
    }
}
