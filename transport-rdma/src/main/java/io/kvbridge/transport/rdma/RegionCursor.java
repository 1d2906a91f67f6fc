package io.kvbridge.transport.rdma;

import java.net.ProtocolException;

/** The region that one side of a pull has reached. Runs mostly stay in it, so it seldom has to search. */
final class RegionCursor {
    final RegionTable table;

    private long start;
    private long bytes;
    private int region;
    private int nic;
    private int key;

    RegionCursor(RegionTable table) {
        this.table = table;
    }

    /** Says which device's keys are wanted from now on. */
    void use(int nic) {
        this.nic = nic;
        key = bytes == 0 ? 0 : table.key(region, nic);
    }

    /** Moves to the region that holds an address, and returns how many bytes it has from there on. */
    long moveTo(long address) throws ProtocolException {
        long offset = address - start;
        if (offset < 0 || offset >= bytes) {
            region = table.regionAt(address);
            start = table.start(region);
            bytes = table.bytes(region);
            key = table.key(region, nic);
            offset = address - start;
        }
        return bytes - offset;
    }

    /** Whether the current region has all of a range. */
    boolean covers(long address, long length) {
        long offset = address - start;
        return offset >= 0 && length >= 0 && offset <= bytes - length;
    }

    int key() {
        return key;
    }
}
