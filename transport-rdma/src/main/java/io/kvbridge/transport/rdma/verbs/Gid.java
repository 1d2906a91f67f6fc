package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.generated.verbs.ibv_gid_entry;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/**
 * One entry of a port's table of addresses. On RoCE the 128 bits are an IPv6 address, or a mapped IPv4 one.
 *
 * @param netDevice the index of the network interface that has the address, or 0
 */
public record Gid(int index, Type type, long high, long low, int netDevice) {
    /** The framing of packets. Both ends of a link need the same. Its order is part of a session's address. */
    public enum Type {
        INFINIBAND,
        ROCE_V1,
        ROCE_V2;

        @Override
        public String toString() {
            return switch (this) {
                case INFINIBAND -> "InfiniBand";
                case ROCE_V1 -> "RoCE v1";
                case ROCE_V2 -> "RoCE v2";
            };
        }
    }

    static Gid of(MemorySegment entry) {
        int type = ibv_gid_entry.gid_type(entry);
        ByteBuffer bits = ibv_gid_entry.gid(entry).asByteBuffer();
        return new Gid(
                ibv_gid_entry.gid_index(entry),
                type == verbs_h.IBV_GID_TYPE_ROCE_V2()
                        ? Type.ROCE_V2
                        : type == verbs_h.IBV_GID_TYPE_ROCE_V1() ? Type.ROCE_V1 : Type.INFINIBAND,
                bits.getLong(),
                bits.getLong(),
                ibv_gid_entry.ndev_ifindex(entry));
    }

    public boolean ipv4() {
        return high == 0 && low >>> 32 == 0xffff;
    }

    public InetAddress address() {
        try {
            return InetAddress.getByAddress(bytes());
        } catch (UnknownHostException e) {
            throw new AssertionError("16 bytes are an address", e);
        }
    }

    /** How many leading bits it shares with another. */
    public int commonBits(Gid other) {
        return high == other.high
                ? 64 + Long.numberOfLeadingZeros(low ^ other.low)
                : Long.numberOfLeadingZeros(high ^ other.high);
    }

    byte[] bytes() {
        return ByteBuffer.allocate(16).putLong(high).putLong(low).array();
    }
}
