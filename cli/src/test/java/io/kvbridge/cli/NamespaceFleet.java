package io.kvbridge.cli;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Network namespaces, each with a host name of its own, on one switch. Nothing else can be reached from them.
 */
final class NamespaceFleet implements AutoCloseable {
    /** The namespace of the switch, from which every node can be reached. */
    static final int HUB = 254;

    private final List<Integer> made = new ArrayList<>();
    private final List<ChildJvm> children = new ArrayList<>();

    static boolean possible() {
        try {
            run(
                    "unshare --net --uts sh -ec",
                    "ip link add switch type bridge; ip link add wire type veth; tc qdisc add dev wire root tbf rate 1mbit burst 32k latency 1s");
            return true;
        } catch (IOException _) {
            return false;
        }
    }

    void build(int nodes) throws IOException {
        add(HUB);
        inside(
                HUB,
                "ip link add switch type bridge; ip address add " + address(HUB)
                        + "/24 dev switch; ip link set switch up");
        for (int node = 1; node <= nodes; node++) {
            add(node);
            inside(
                    HUB,
                    "ip link add port%1$d type veth peer name wire netns %2$s; ip link set port%1$d master switch up"
                            .formatted(node, namespace(node)));
            inside(node, "ip address add " + address(node) + "/24 dev wire; ip link set wire up");
        }
    }

    /** Routes two nodes to each other over a slow cable of their own. */
    void slowLink(int one, int other, String rate) throws IOException {
        inside(one, "ip link add slow type veth peer name slow netns " + namespace(other));
        for (int node : List.of(one, other)) {
            inside(
                    node,
                    "ip link set slow up; tc qdisc add dev slow root tbf rate %s burst 64k latency 1s; ip route add %s dev slow src %s"
                            .formatted(rate, address(one + other - node), address(node)));
        }
    }

    static String address(int node) {
        return "198.51.100." + node;
    }

    /** Starts the command on a node. It is killed when the fleet closes. */
    Process kvbridge(int node, String... arguments) throws IOException {
        children.add(ChildJvm.start(JvmCommand.of(Main.class)
                .prefix(List.of(
                        "ip",
                        "netns",
                        "exec",
                        namespace(node),
                        "unshare",
                        "--uts",
                        "sh",
                        "-ec",
                        "hostname node-" + node + "; exec \"$@\"",
                        "sh"))
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .environment(Map.of("KVBRIDGE_SECRET", "a secret for this test"))
                .arguments(List.of(arguments))
                .builder()));
        return children.getLast().process();
    }

    @Override
    public void close() throws IOException {
        children.forEach(ChildJvm::kill);
        for (int node : made) {
            run("ip netns delete", namespace(node));
        }
    }

    private void add(int node) throws IOException {
        run("ip netns add", namespace(node));
        made.add(node);
        inside(node, "ip link set lo up");
    }

    private static String namespace(int node) {
        return "kvbridge-" + ProcessHandle.current().pid() + "-" + node;
    }

    private static void inside(int node, String script) throws IOException {
        run("ip netns exec " + namespace(node) + " sh -ec", script);
    }

    private static void run(String words, String last) throws IOException {
        List<String> command =
                Stream.concat(Stream.of(words.split(" ")), Stream.of(last)).toList();
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = process.inputReader().readAllAsString();
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(command + " failed: " + output);
        }
    }
}
