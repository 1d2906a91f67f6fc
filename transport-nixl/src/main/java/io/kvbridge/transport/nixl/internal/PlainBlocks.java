package io.kvbridge.transport.nixl.internal;

import io.kvbridge.View;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import io.kvbridge.transport.nixl.NixlBlocks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/** A plain peer's memory, as its caller described it. */
public final class PlainBlocks implements NixlBlocks {
    private final Runs runs;
    private final MemoryLocation location;
    private final boolean shaped;

    private PlainBlocks(Runs runs, MemoryLocation location, boolean shaped) {
        this.runs = runs;
        this.location = location;
        this.shaped = shaped;
    }

    public static NixlBlocks of(long[] planeAddresses, long blockBytes, long strideBytes, int[] blocks) {
        if (blockBytes <= 0 || strideBytes < blockBytes) {
            throw new IllegalArgumentException("a block needs at least 1 byte and a stride no shorter than itself; got "
                    + blockBytes + " bytes, " + strideBytes + " apart");
        }
        int[] ids = blocks.clone();
        IntSummaryStatistics range = Arrays.stream(ids).summaryStatistics();
        if (range.getMin() < 0) {
            throw new IllegalArgumentException("the block id " + range.getMin() + " is negative");
        }
        List<Memory.Area> planes = Arrays.stream(planeAddresses)
                .mapToObj(address -> new Memory.Area(address, blockBytes, strideBytes, null))
                .toList();
        return describe(planes, ids, Math.max(0, range.getMax()), true);
    }

    public static NixlBlocks ofRanges(long[] addresses, long[] lengths) {
        if (addresses.length != lengths.length) {
            throw new IllegalArgumentException(
                    "there are " + addresses.length + " addresses and " + lengths.length + " lengths");
        }
        List<Memory.Area> planes = new ArrayList<>();
        for (int i = 0; i < addresses.length; i++) {
            if (lengths[i] < 0) {
                throw new IllegalArgumentException("range " + i + " has the negative length " + lengths[i]);
            } else if (lengths[i] > 0) {
                planes.add(new Memory.Area(addresses[i], lengths[i], lengths[i], null));
            }
        }
        return describe(planes, new int[] {0}, 0, false);
    }

    @Override
    public NixlBlocks onGpu(int device) {
        if (device < 0) {
            throw new IllegalArgumentException("the device id " + device + " is negative");
        }
        return new PlainBlocks(runs, new MemoryLocation(true, device), shaped);
    }

    @Override
    public long totalBytes() {
        return runs.bytes();
    }

    ReadPlan.Source source() {
        return new ReadPlan.Source(runs, 0, location, null);
    }

    void checkFits(View destination) {
        if (runs.bytes() != destination.totalBytes()) {
            throw new IllegalArgumentException(
                    "the peer's memory has " + runs.bytes() + " bytes, and the view " + destination.totalBytes());
        }
        if (shaped && runs.bytes() > 0) {
            long blockBytes = runs.planes().getFirst().blockBytes();
            if (runs.blockCount() != destination.blockCount()
                    || IntStream.range(0, destination.planeCount())
                            .anyMatch(plane -> destination.blockBytes(plane) != blockBytes)) {
                throw new IllegalArgumentException(
                        "the peer's " + runs.planes().size() + " planes of " + runs.blockCount()
                                + " blocks of " + blockBytes + " bytes differ in shape from the view's "
                                + destination.planeCount()
                                + " planes of " + destination.blockCount() + " blocks");
            }
        }
    }

    private static NixlBlocks describe(List<Memory.Area> planes, int[] ids, int lastId, boolean shaped) {
        try {
            for (Memory.Area plane : planes) {
                long extent = Math.addExact(Math.multiplyExact(plane.strideBytes(), lastId), plane.blockBytes());
                if (Long.compareUnsigned(plane.address() + extent, plane.address()) < 0) {
                    throw new IllegalArgumentException(
                            "the memory at 0x" + Long.toHexString(plane.address()) + " runs past the last address");
                }
            }
            return new PlainBlocks(new Runs(null, planes, ids, 0, ids.length, null), MemoryLocation.HOST, shaped);
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException("the peer's memory would have more than 2^63 bytes", e);
        }
    }
}
