package io.kvbridge.gpu.qualify;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Copies between random shapes at random offsets, and compares every byte, around the runs too, with the CPU's copy. */
final class CopyCheck implements AutoCloseable {
    private static final int PLANES = 3;
    private static final long[] ALIGNMENTS = {1, 4, 16};

    private final int bytes;
    private final Side from;
    private final Side to;
    private final Undo made;

    /** Where a side lies. */
    enum Where {
        DEVICE,
        PINNED,
        PAGEABLE
    }

    /** {@code host} is the memory itself, or for a device the pinned twin by which plain copies fill and read it. */
    private record Side(GpuDevice device, Where where, long address, MemorySegment host) {}

    CopyCheck(GpuDevice source, Where fromWhere, GpuDevice destination, Where toWhere, int bytes) throws IOException {
        this.bytes = bytes;
        try (Undo undo = new Undo()) {
            from = side(source, fromWhere, bytes, undo);
            to = side(destination, toWhere, bytes, undo);
            made = undo.keep();
        }
    }

    void run(long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        byte[] source = fill(from, random);
        byte[] expected = fill(to, random);
        long alignment = ALIGNMENTS[random.nextInt(ALIGNMENTS.length)];
        // Nearly every real copy has one shape on both sides, which takes a short cut.
        long shape = random.nextLong();
        boolean alike = random.nextBoolean();
        Runs fromRuns = runs(from, alignment, new SplittableRandom(shape), seed);
        Runs toRuns = runs(to, alignment, new SplittableRandom(alike ? shape : ~shape), ~seed);
        long fromStart = random.nextLong(fromRuns.bytes() / alignment / 4 + 1) * alignment;
        long toStart = alike ? fromStart : random.nextLong(toRuns.bytes() / alignment / 4 + 1) * alignment;
        long length = Math.min(fromRuns.bytes() - fromStart, toRuns.bytes() - toStart);

        Proof proof = new Proof();
        Device worker = (from.where() == Where.DEVICE ? from : to).device();
        worker.copy(new RunPairs(fromRuns.cursor(fromStart), toRuns.cursor(toStart), length), proof);
        proof.await();

        for (RunPairs model = new RunPairs(fromRuns.cursor(fromStart), toRuns.cursor(toStart), length);
                model.next(length); ) {
            int read = (int) (model.fromAddress() - from.address());
            System.arraycopy(source, read, expected, (int) (model.toAddress() - to.address()), (int) model.length());
        }
        if (to.where() == Where.DEVICE) {
            Devices.plainCopy(to.device(), to.address(), to.host().address(), bytes);
        }
        long wrong = to.host().mismatch(MemorySegment.ofArray(expected));
        if (wrong >= 0) {
            throw new IOException("byte " + wrong + " is wrong after a copy from " + from.where() + " to " + to.where()
                    + ", seed " + seed);
        }
    }

    @Override
    public void close() throws IOException {
        made.close();
    }

    private static Side side(GpuDevice device, Where where, int bytes, Undo undo) throws IOException {
        if (where == Where.PAGEABLE) {
            MemorySegment host = Arena.ofAuto().allocate(bytes, 16);
            return new Side(device, where, host.address(), host);
        }
        Device.Allocation pinned = device.allocatePinned(bytes);
        undo.add(pinned::close);
        Device.Allocation memory = where == Where.PINNED ? pinned : device.allocate(bytes);
        undo.add(memory::close);
        return new Side(device, where, memory.address(), Devices.segment(pinned));
    }

    private byte[] fill(Side side, SplittableRandom random) throws IOException {
        byte[] content = new byte[bytes];
        random.nextBytes(content);
        MemorySegment.copy(content, 0, side.host(), JAVA_BYTE, 0, bytes);
        if (side.where() == Where.DEVICE) {
            Devices.plainCopy(side.device(), side.host().address(), side.address(), bytes);
        }
        return content;
    }

    /** A third are one run, a third whole blocks, and a third strided parts of blocks. */
    private Runs runs(Side side, long alignment, SplittableRandom random, long order) {
        int style = random.nextInt(3);
        int planeCount = style == 0 ? 1 : PLANES;
        long offset = random.nextLong(8) * alignment;
        long planeBytes = (bytes - offset) / planeCount / alignment * alignment;
        long most = 1L << random.nextInt(5, 63 - Long.numberOfLeadingZeros(planeBytes / alignment));
        long blockBytes = style == 0 ? planeBytes : random.nextLong(most / 2, most) * alignment;
        int[] blocks = new Shape(blockBytes, (int) (planeBytes / blockBytes)).shuffled(order);

        List<Memory.Area> planes = new ArrayList<>();
        for (long start = offset; planes.size() < planeCount; start += planeBytes) {
            MemorySegment host =
                    side.where() == Where.DEVICE ? null : side.host().asSlice(start);
            planes.add(new Memory.Area(side.address() + start, blockBytes, blockBytes, host));
        }
        long stride = blockBytes / alignment / 4 * alignment;
        Runs.Pattern pattern = style == 2 ? new Runs.Pattern(alignment, stride - alignment, stride, 4) : null;
        Memory memory = side.where() == Where.DEVICE ? new Memory(side.device(), 0, blocks.length, planes) : null;
        return new Runs(memory, planes, blocks, 0, blocks.length, pattern);
    }
}
