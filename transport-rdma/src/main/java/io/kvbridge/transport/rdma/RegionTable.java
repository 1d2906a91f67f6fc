package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Memory;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntBinaryOperator;

/**
 * The regions that some memory is registered in, with their keys on each device. It is read in place, so a pull pays
 * nothing for the regions that it does not touch.
 *
 * <pre>
 * u8 version, u8 devices, then for each device i8 distance (-1: not registered there),
 * then for each region, ascending: u64 address, u64 bytes, and for each device u32 key
 * </pre>
 */
final class RegionTable {
    static final int ABSENT = -1;

    private static final byte VERSION = 1;
    private static final int HEAD_BYTES = 2;
    private static final int SPAN_BYTES = 16;

    private final ByteBuffer table;
    private final int nics;
    private final int rowBytes;
    private final int regions;

    RegionTable(byte[] encoded) throws ProtocolException {
        if (encoded.length < HEAD_BYTES || encoded[0] != VERSION) {
            throw new ProtocolException("the peer's memory key is not of version " + VERSION);
        }
        table = ByteBuffer.wrap(encoded);
        nics = Byte.toUnsignedInt(encoded[1]);
        rowBytes = SPAN_BYTES + Integer.BYTES * nics;
        int rest = encoded.length - HEAD_BYTES - nics;
        if (rest < 0 || rest % rowBytes != 0) {
            throw new ProtocolException("the peer's memory key is cut short");
        }
        regions = rest / rowBytes;
    }

    /** {@code keys} takes a region's position and a device's, and is not asked of an absent device. */
    static byte[] encode(List<Memory.Span> regions, int[] distances, IntBinaryOperator keys) {
        int nics = distances.length;
        ByteBuffer table =
                ByteBuffer.allocate(HEAD_BYTES + nics + regions.size() * (SPAN_BYTES + Integer.BYTES * nics));
        table.put(VERSION).put((byte) nics);
        for (int distance : distances) {
            table.put((byte) distance);
        }
        for (int region = 0; region < regions.size(); region++) {
            table.putLong(regions.get(region).address())
                    .putLong(regions.get(region).bytes());
            for (int nic = 0; nic < nics; nic++) {
                table.putInt(distances[nic] == ABSENT ? 0 : keys.applyAsInt(region, nic));
            }
        }
        return table.array();
    }

    /** How far the memory is from this device, as {@link Topology} counts; negative if it is not registered there. */
    int distance(int nic) {
        return nic < nics ? table.get(HEAD_BYTES + nic) : ABSENT;
    }

    /** The region that holds this address. */
    int regionAt(long address) throws ProtocolException {
        int low = 0;
        int high = regions - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            if (Long.compareUnsigned(address, start(middle)) < 0) {
                high = middle - 1;
            } else if (Long.compareUnsigned(address - start(middle), bytes(middle)) >= 0) {
                low = middle + 1;
            } else {
                return middle;
            }
        }
        throw new ProtocolException("a run lies outside the registered memory");
    }

    long start(int region) {
        return table.getLong(row(region));
    }

    long bytes(int region) {
        return Math.max(0, table.getLong(row(region) + Long.BYTES));
    }

    int key(int region, int nic) {
        return table.getInt(row(region) + SPAN_BYTES + Integer.BYTES * nic);
    }

    private int row(int region) {
        return HEAD_BYTES + nics + region * rowBytes;
    }
}
