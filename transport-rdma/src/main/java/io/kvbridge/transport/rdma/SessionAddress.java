package io.kvbridge.transport.rdma;

import io.kvbridge.UnavailableException;
import io.kvbridge.transport.rdma.verbs.Gid;
import io.kvbridge.transport.rdma.verbs.QueuePair;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;

/**
 * What one end of a session tells the other: its rails, and the queue pairs that it has made on each.
 *
 * @param pairsAll whether it asks for rail pairs between subnets even where there are rail pairs within them
 */
record SessionAddress(boolean pairsAll, List<RailAddress> rails, List<List<QueuePair.Identity>> queuePairs) {
    private static final int VERSION = 1;

    byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeByte(VERSION);
        out.writeBoolean(pairsAll);
        out.writeByte(rails.size());
        for (int i = 0; i < rails.size(); i++) {
            write(rails.get(i), out);
            out.writeByte(queuePairs.get(i).size());
            for (QueuePair.Identity identity : queuePairs.get(i)) {
                out.writeInt(identity.number());
                out.writeInt(identity.firstSequenceNumber());
            }
        }
        return bytes.toByteArray();
    }

    static SessionAddress decode(byte[] encoded) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(encoded));
        try {
            int version = in.readUnsignedByte();
            if (version != VERSION) {
                throw new UnavailableException(
                        "the peer's RDMA address is of version " + version + ", and this release reads " + VERSION);
            }
            SessionAddress address = new SessionAddress(in.readBoolean(), new ArrayList<>(), new ArrayList<>());
            for (int rails = within(in.readUnsignedByte(), 1, Fabric.MAX_RAILS, "count of rails"); rails > 0; rails--) {
                address.rails.add(read(in));
                List<QueuePair.Identity> identities = new ArrayList<>();
                for (int count = in.readUnsignedByte(); count > 0; count--) {
                    identities.add(new QueuePair.Identity(in.readInt(), in.readInt()));
                }
                address.queuePairs.add(identities);
            }
            return address;
        } catch (EOFException e) {
            throw new ProtocolException("the peer's RDMA address is cut short");
        }
    }

    @SuppressWarnings("EnumOrdinal")
    private static void write(RailAddress rail, DataOutputStream out) throws IOException {
        out.writeUTF(rail.name());
        out.writeByte(rail.nic());
        out.writeByte(rail.gid().index());
        out.writeByte(rail.gid().type().ordinal());
        out.writeLong(rail.gid().high());
        out.writeLong(rail.gid().low());
        out.writeByte(rail.prefixBits());
        out.writeShort(rail.lid());
        out.writeBoolean(rail.needsGlobalRoute());
        out.writeByte(rail.mtu());
        out.writeShort(rail.gigabits());
        out.writeByte(rail.readsServed());
    }

    @SuppressWarnings("EnumOrdinal")
    private static RailAddress read(DataInputStream in) throws IOException {
        Gid.Type[] types = Gid.Type.values();
        return new RailAddress(
                // It goes into messages and logs.
                in.readUTF().replaceAll("[^\\w.:-]", "?"),
                in.readUnsignedByte(),
                new Gid(
                        in.readUnsignedByte(),
                        types[within(in.readUnsignedByte(), 0, types.length - 1, "GID type")],
                        in.readLong(),
                        in.readLong(),
                        0),
                in.readUnsignedByte(),
                in.readUnsignedShort(),
                in.readBoolean(),
                within(in.readUnsignedByte(), 1, 5, "MTU"),
                in.readUnsignedShort(),
                in.readUnsignedByte());
    }

    private static int within(int value, int least, int most, String name) throws ProtocolException {
        if (value < least || value > most) {
            throw new ProtocolException("the peer's RDMA address has " + value + " as its " + name);
        }
        return value;
    }
}
