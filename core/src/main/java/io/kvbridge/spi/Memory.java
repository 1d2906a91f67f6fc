package io.kvbridge.spi;

import io.kvbridge.internal.libc.Libc;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The memory of a pool or a staging area: planes times blocks, on one device. Immutable. */
public final class Memory {
    /**
     * One plane.
     *
     * @param segment the same bytes, starting at {@code address}, if the CPU may touch them
     */
    public record Area(
            long address,
            long blockBytes,
            long strideBytes,
            @Nullable MemorySegment segment) {
        /** The bytes from the start of the first block to the end of the last. */
        public long extent(int blocks) {
            return Math.addExact(Math.multiplyExact(blocks - 1L, strideBytes), blockBytes);
        }
    }

    /** A range of addresses. */
    public record Span(long address, long bytes) {}

    private final Device device;
    private final long generation;
    private final int blocks;
    private final List<Area> planes;
    private final byte @Nullable [] sharedKey;
    final boolean owned;

    public Memory(Device device, long generation, int blocks, List<Area> planes) {
        this(device, generation, blocks, planes, false, null);
    }

    private Memory(
            Device device, long generation, int blocks, List<Area> planes, boolean owned, byte @Nullable [] sharedKey) {
        this.sharedKey = sharedKey;
        this.owned = owned;
        this.device = device;
        this.generation = generation;
        this.blocks = blocks;
        this.planes = List.copyOf(planes);
    }

    /** One plane of one block. */
    public static Memory flat(
            Device device, long generation, long address, long bytes, @Nullable MemorySegment segment) {
        return new Memory(device, generation, 1, List.of(new Area(address, bytes, bytes, segment)));
    }

    /** The same memory, with the word that the bridge allocated it, so that nobody else can free it. */
    public Memory owned(byte @Nullable [] sharedKey) {
        List<Area> unscoped = planes.stream()
                .map(area -> area.segment == null
                        ? area
                        : new Area(area.address, area.blockBytes, area.strideBytes, Libc.unscoped(area.segment)))
                .toList();
        return new Memory(device, generation, blocks, unscoped, true, sharedKey);
    }

    /** What another process of this host needs for a {@link PeerMemory}; null unless it lies in shared memory. */
    public byte @Nullable [] sharedKey() {
        return sharedKey;
    }

    /** The device that it lies on. For pinned memory that is the host. */
    public Device device() {
        return device;
    }

    public boolean onHost() {
        return device.kind().equals(Device.HOST);
    }

    /** A random value that tells it from any memory that lay, or will lie, at the same addresses. */
    public long generation() {
        return generation;
    }

    public int blocks() {
        return blocks;
    }

    public List<Area> planes() {
        return planes;
    }

    /**
     * The ranges that it lies in, ascending. Planes that interleave share a span. Planes that only touch do not, since
     * they may be separate allocations, and no run crosses from one span into the next.
     */
    public List<Span> spans() {
        List<Area> ascending = new ArrayList<>(planes);
        ascending.sort((a, b) -> Long.compareUnsigned(a.address(), b.address()));
        List<Span> spans = new ArrayList<>();
        for (Area plane : ascending) {
            Span last = spans.isEmpty() ? null : spans.getLast();
            if (last != null && Long.compareUnsigned(plane.address() - last.address(), last.bytes()) < 0) {
                long bytes = Math.max(last.bytes(), plane.address() - last.address() + plane.extent(blocks));
                spans.set(spans.size() - 1, new Span(last.address(), bytes));
            } else {
                spans.add(new Span(plane.address(), plane.extent(blocks)));
            }
        }
        return spans;
    }
}
