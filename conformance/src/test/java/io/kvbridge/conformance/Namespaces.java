package io.kvbridge.conformance;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Two network namespaces, joined by two veth pairs whose packets can be dropped. Nothing else can be reached from them.
 */
final class Namespaces implements AutoCloseable {
    static final int WIRES = 2;

    private final String prefix = "kvbridge-" + ProcessHandle.current().pid() + "-";

    /** Whether this user can make namespaces, and nftables works in them. */
    static boolean possible() {
        try {
            run("unshare", "--net", "nft", "add table inet probe");
            run("unshare", "--net", "ip", "link", "add", "type", "veth");
            return true;
        } catch (UncheckedIOException _) {
            return false;
        }
    }

    Namespaces() {
        try {
            for (Role role : Role.values()) {
                run("ip", "netns", "add", name(role));
            }
            for (int wire = 0; wire < WIRES; wire++) {
                String device = "wire" + wire;
                inside(
                        Role.SOURCE,
                        ("ip link add " + device + " type veth peer name " + device + " netns "
                                        + name(Role.DESTINATION))
                                .split(" ", -1));
                for (Role role : Role.values()) {
                    inside(role, "ip", "address", "add", host(role, wire) + "/24", "dev", device);
                    inside(role, "ip", "link", "set", device, "up");
                }
            }
            for (Role role : Role.values()) {
                inside(role, "ip", "link", "set", "lo", "up");
                // Small buffers, so that the rest of a copy is not already at its destination when the link is cut.
                inside(role, "sysctl", "net.ipv4.tcp_rmem=4096 65536 131072", "net.ipv4.tcp_wmem=4096 65536 131072");
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** A side that listens on the first wire. */
    Side side(Role role) {
        return Side.host().commandPrefix("ip", "netns", "exec", name(role)).listenOn(host(role, 0));
    }

    Side sideOnBothWires(Role role) {
        return side(role).listenOn(host(role, 0) + "," + host(role, 1));
    }

    long bytesReceived(Role role, int wire) {
        return Long.parseLong(inside(role, "cat", "/sys/class/net/wire" + wire + "/statistics/rx_bytes")
                .strip());
    }

    /** Drops every packet of one wire on arrival: the sender gets no reset and no error. */
    void cut(int wire) {
        for (Role role : Role.values()) {
            inside(
                    role,
                    "nft",
                    "add table inet cut; add chain inet cut in { type filter hook input priority 0; iifname wire" + wire
                            + " drop; }");
        }
    }

    void heal() {
        for (Role role : Role.values()) {
            inside(role, "nft", "flush ruleset");
        }
    }

    @Override
    public void close() {
        for (Role role : Role.values()) {
            if (Files.exists(Path.of("/run/netns", name(role)))) {
                run("ip", "netns", "delete", name(role));
            }
        }
    }

    private String name(Role role) {
        return prefix + role;
    }

    private static String host(Role role, int wire) {
        return (wire == 0 ? "198.51.100." : "203.0.113.") + (role == Role.SOURCE ? 1 : 2);
    }

    private String inside(Role role, String... command) {
        return run(Stream.concat(Stream.of("ip", "netns", "exec", name(role)), Stream.of(command))
                .toArray(String[]::new));
    }

    private static String run(String... command) {
        try {
            Process process =
                    new ProcessBuilder(command).redirectErrorStream(true).start();
            String output = process.inputReader().readAllAsString();
            if (process.onExit().join().exitValue() != 0) {
                throw new IOException(List.of(command) + " failed: " + output);
            }
            return output;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
