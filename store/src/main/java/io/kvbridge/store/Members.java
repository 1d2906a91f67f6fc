package io.kvbridge.store;

import io.kvbridge.store.internal.members.DnsMembers;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Which nodes a store has. A stale answer costs misses, and nothing more. Any thread may call. */
public interface Members extends AutoCloseable {
    /**
     * A fixed list of nodes.
     *
     * @param nodes each is {@code HOST:PORT}, with a weight of 1, or {@code HOST:PORT=WEIGHT}
     * @throws IllegalArgumentException if there is none, or one is malformed or named twice
     */
    static Members of(String... nodes) {
        Map<String, Member> byAddress = new LinkedHashMap<>();
        for (String node : nodes) {
            Member member = parse(node.strip());
            if (byAddress.put(member.address(), member) != null) {
                throw new IllegalArgumentException("the node " + member + " is named twice");
            }
        }
        if (byAddress.isEmpty()) {
            throw new IllegalArgumentException("a store needs at least one node");
        }
        List<Member> members = List.copyOf(byAddress.values());
        return () -> members;
    }

    /**
     * The nodes that a DNS name resolves to, such as a headless Service in Kubernetes, each with a weight of 1. Keys are
     * placed by IP address, and IPv6 addresses count only if there are no others.
     *
     * <p>It waits up to 5 seconds for the first answer, and then asks every 2 seconds. The JVM keeps an answer for 30
     * seconds unless the security property {@code networkaddress.cache.ttl} says otherwise. While the name does not
     * resolve, the nodes last known stay in use, which at first are none.
     *
     * @throws IllegalArgumentException if the name or the port is malformed
     */
    static Members dns(String name, int port) {
        return DnsMembers.start(name, port);
    }

    private static Member parse(String node) {
        String[] parts = node.split("=", 2);
        Member plain = Member.of(parts[0], 1);
        try {
            return parts.length == 1 ? plain : Member.of(parts[0], Double.parseDouble(parts[1]));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("the weight of " + plain + ", after '=', must be a number", e);
        }
    }

    /** The nodes as last known. It never blocks, and returns the same list for as long as nothing has changed. */
    List<Member> current();

    /**
     * Announces a node until the result is closed, where the members are kept in a registry. Otherwise it does
     * nothing. It does not wait for a registry that is away, and goes on trying.
     */
    default Registration join(Member node) {
        return () -> {};
    }

    /** Stops following changes, and ends the registrations. */
    @Override
    default void close() {}

    /** A node's place among the members. */
    interface Registration extends AutoCloseable {
        /** Takes the node out. Closing twice is harmless. */
        @Override
        void close();
    }
}
