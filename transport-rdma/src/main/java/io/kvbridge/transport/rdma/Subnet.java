package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Gid;
import java.net.InetAddress;
import java.nio.ByteBuffer;

/** A range of addresses. An IPv4 one is kept in its mapped IPv6 form, as in a GID. */
record Subnet(Gid base, int prefixBits) {
    /** Reads {@code 10.0.0.0/8} or {@code fd00::/64}, and looks up no name. */
    static Subnet parse(String text) {
        String[] halves = text.strip().split("/", 2);
        byte[] address = InetAddress.ofLiteral(halves[0]).getAddress();
        int bits = halves.length == 2 ? Integer.parseInt(halves[1]) : -1;
        if (bits < 0 || bits > Byte.SIZE * address.length) {
            throw new IllegalArgumentException("no valid prefix length");
        }
        ByteBuffer mapped = ByteBuffer.allocate(16).putShort(10, (short) -1).put(16 - address.length, address);
        return new Subnet(
                new Gid(0, Gid.Type.ROCE_V2, mapped.getLong(), mapped.getLong(), 0),
                bits + Byte.SIZE * (16 - address.length));
    }

    boolean contains(Gid gid) {
        return base.commonBits(gid) >= prefixBits;
    }
}
