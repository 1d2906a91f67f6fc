package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.rdma.verbs.Gid;
import java.io.IOException;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The address that a port is used under.
 *
 * @param prefixBits how many leading bits name its subnet; all of them, if no interface here has the address
 * @param local whether this network namespace has the address
 */
record GidChoice(Gid gid, int prefixBits, boolean local) {
    /**
     * A port's table also lists the addresses of other containers, which cannot be used from here. After that, packets of
     * RoCE v2 can be routed, and so can an address that is not link-local.
     */
    private static final Comparator<GidChoice> BEST_FIRST = Comparator.comparing((GidChoice choice) -> !choice.local)
            .thenComparing(choice -> choice.gid.type() != Gid.Type.ROCE_V2)
            .thenComparing(choice -> choice.gid.address().isLinkLocalAddress())
            .thenComparing(choice -> !choice.gid.ipv4())
            .thenComparingInt(choice -> choice.gid.index());

    static Optional<GidChoice> among(List<Gid> table, RdmaOptions options) throws IOException {
        List<GidChoice> choices = new ArrayList<>();
        for (Gid gid : table) {
            if (allowed(gid, options)) {
                choices.add(locate(gid));
            }
        }
        return choices.stream().min(BEST_FIRST);
    }

    private static GidChoice locate(Gid gid) throws IOException {
        if (gid.type() == Gid.Type.INFINIBAND) {
            return new GidChoice(gid, 64, true);
        }
        try {
            return Stream.ofNullable(NetworkInterface.getByInetAddress(gid.address()))
                    .flatMap(device -> device.getInterfaceAddresses().stream())
                    .filter(assigned -> assigned.getAddress().equals(gid.address()))
                    .map(assigned ->
                            new GidChoice(gid, assigned.getNetworkPrefixLength() + (gid.ipv4() ? 96 : 0), true))
                    .findFirst()
                    .orElse(new GidChoice(gid, 128, false));
        } catch (SocketException e) {
            Shortage.ruleOut(e);
            return new GidChoice(gid, 128, false);
        }
    }

    private static boolean allowed(Gid gid, RdmaOptions options) {
        if (options.gidIndex >= 0) {
            return gid.index() == options.gidIndex;
        }
        // A queue pair names its source GID in one byte.
        if (gid.index() > 255) {
            return false;
        }
        if (gid.type() == Gid.Type.INFINIBAND) {
            return true;
        }
        String type = gid.type() == Gid.Type.ROCE_V2 ? "roce-v2" : "roce-v1";
        return List.of(RdmaOptions.AUTO, type).contains(options.gidType)
                && List.of(RdmaOptions.AUTO, gid.ipv4() ? "ipv4" : "ipv6").contains(options.addressFamily)
                && (options.subnets.isEmpty() || options.subnets.stream().anyMatch(subnet -> subnet.contains(gid)));
    }
}
