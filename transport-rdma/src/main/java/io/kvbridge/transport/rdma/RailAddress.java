package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Gid;

/**
 * What a peer must know of a rail.
 *
 * @param nic the device's position among its bridge's, by which a {@link RegionTable} lists keys
 * @param prefixBits how many leading bits of the GID name its subnet
 * @param mtu as {@code enum ibv_mtu}
 */
record RailAddress(
        String name,
        int nic,
        Gid gid,
        int prefixBits,
        int lid,
        boolean needsGlobalRoute,
        int mtu,
        int gigabits,
        int readsServed) {
    /** Whether the two speak the same protocol. */
    boolean matches(RailAddress other) {
        return gid.type() == other.gid.type() && gid.ipv4() == other.gid.ipv4();
    }

    boolean sharesSubnetWith(RailAddress other) {
        return matches(other) && gid.commonBits(other.gid) >= Math.max(prefixBits, other.prefixBits);
    }

    @Override
    public String toString() {
        return name + " (" + gid.type() + ", " + gid.address().getHostAddress() + ")";
    }
}
