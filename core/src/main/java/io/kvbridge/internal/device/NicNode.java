package io.kvbridge.internal.device;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Finds the NUMA node that a NIC hangs on. */
public final class NicNode {
    private NicNode() {}

    /**
     * The node of an RDMA device or a network interface; -1 if it has none, as on a machine with one node.
     *
     * @param classes Linux's {@code /sys/class}
     * @throws IllegalArgumentException if there is no such NIC
     */
    public static int of(Path classes, String name) throws IOException {
        Path nic = Stream.of("infiniband", "net")
                .map(kind -> classes.resolve(kind).resolve(name))
                .filter(Files::isDirectory)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("the option numa-node must be a number or a NIC, but '"
                        + name + "' is in neither " + classes + "/infiniband nor " + classes + "/net"));
        if (!Files.exists(nic.resolve("device"))) {
            return -1;
        }
        // A virtio NIC or an mlx5 subfunction is a child of the PCI device, which alone has the file.
        for (Path device = nic.resolve("device").toRealPath(); device != null; device = device.getParent()) {
            if (Files.exists(device.resolve("numa_node"))) {
                return Integer.parseInt(
                        Files.readString(device.resolve("numa_node")).strip());
            }
        }
        return -1;
    }
}
