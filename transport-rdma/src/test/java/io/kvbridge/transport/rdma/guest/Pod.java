package io.kvbridge.transport.rdma.guest;

import io.kvbridge.spi.Transport;
import io.kvbridge.transport.rdma.RdmaProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** A network namespace with a macvlan, as a pod has. It sees the host's addresses in its port's GID table too. */
final class Pod {
    private static final String ADDRESS = "192.0.2.77";

    private Pod() {}

    /** Runs in the namespace. */
    public static void main(String[] arguments) throws IOException {
        try (Transport rdma = new RdmaProvider().start(Map.of("rdma.devices", "rxe0"))) {
            System.out.println(rdma.description());
        }
    }

    static String picksItsOwnAddress() throws IOException {
        Guest.run("ip netns add pod");
        try {
            Guest.run("ip link add pod0 link veth0 netns pod type macvlan");
            Guest.run("ip -n pod address add " + ADDRESS + "/24 dev pod0");
            Guest.run("ip -n pod link set pod0 up");
            String chosen = Guest.run(String.join(
                            " ",
                            "ip netns exec pod",
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            String.join(" ", Guest.JVM_FLAGS),
                            "--enable-native-access=ALL-UNNAMED -cp",
                            System.getProperty("java.class.path"),
                            Pod.class.getName()))
                    .strip();
            Guest.check(chosen.contains(ADDRESS), "the pod chose " + chosen);
            return chosen;
        } finally {
            Guest.run("ip netns delete pod");
        }
    }
}
