package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Gid;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Chooses the address that a port is used under. */
final class GidChoice {
    /** Packets of RoCE v2 can be routed, and so can an address that is not link-local. */
    private static final Comparator<Gid> BEST_FIRST = Comparator.comparing((Gid gid) -> gid.type() != Gid.Type.ROCE_V2)
            .thenComparing(gid -> gid.address().isLinkLocalAddress())
            .thenComparing(gid -> !gid.ipv4())
            .thenComparingInt(Gid::index);

    private GidChoice() {}

    static Optional<Gid> among(List<Gid> table, RdmaOptions options) {
        return table.stream().filter(gid -> allowed(gid, options)).min(BEST_FIRST);
    }

    /** How many leading bits name the subnet. All of them, if no interface has the address. */
    static int prefixBits(Gid gid) {
        if (gid.type() == Gid.Type.INFINIBAND) {
            return 64;
        }
        try {
            return Stream.ofNullable(NetworkInterface.getByIndex(gid.netDevice()))
                    .flatMap(device -> device.getInterfaceAddresses().stream())
                    .filter(assigned -> assigned.getAddress().equals(gid.address()))
                    .mapToInt(assigned -> assigned.getNetworkPrefixLength() + (gid.ipv4() ? 96 : 0))
                    .findFirst()
                    .orElse(128);
        } catch (SocketException e) {
            return 128;
        }
    }

    private static boolean allowed(Gid gid, RdmaOptions options) {
        if (options.gidIndex >= 0) {
            return gid.index() == options.gidIndex;
        }
        // A route names its source GID in one byte.
        if (gid.index() > 255) {
            return false;
        }
        if (gid.type() == Gid.Type.INFINIBAND) {
            return true;
        }
        String type = gid.type() == Gid.Type.ROCE_V2 ? "roce-v2" : "roce-v1";
        return List.of(RdmaOptions.AUTO, type).contains(options.gidType)
                && List.of(RdmaOptions.AUTO, gid.ipv4() ? "ipv4" : "ipv6").contains(options.addressFamily);
    }
}
