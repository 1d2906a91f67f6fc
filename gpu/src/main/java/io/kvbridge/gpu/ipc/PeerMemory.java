package io.kvbridge.gpu.ipc;

import io.kvbridge.gpu.device.DriverCalls;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A peer's pool, as one of this process's devices reaches it. */
final class PeerMemory {
    private final NavigableMap<Long, Reached> byPeerBase = new TreeMap<>(Long::compareUnsigned);
    private DriverCalls.@Nullable Kept mappings;
    private @Nullable Memory ownMemory;

    private record Reached(Extent atPeer, long here) {}

    private PeerMemory() {}

    /** Maps another process's pool, all of it or none. It may block. */
    static PeerMemory map(IpcKey key, GpuDevice device) throws IOException {
        PeerMemory memory = new PeerMemory();
        device.calls().run(driver -> {
            try (Undo undo = new Undo()) {
                for (IpcKey.Allocation each : key.allocations()) {
                    Driver.Mapping mapping = undo.make(
                            () -> driver.map(each.handle(), each.extent().bytes()), Driver.Mapping::close);
                    memory.byPeerBase.put(each.extent().base(), new Reached(each.extent(), mapping.address()));
                }
                memory.mappings = device.calls().keep(undo);
            }
        });
        return memory;
    }

    /** Finds the pool of another bridge in this process. */
    static PeerMemory find(IpcKey key) throws IOException {
        PeerMemory memory = new PeerMemory();
        memory.ownMemory = SharedMemory.inThisProcess(key.id())
                .orElseThrow(() -> new IOException("the peer has withdrawn the memory"))
                .memory;
        for (IpcKey.Allocation each : key.allocations()) {
            memory.byPeerBase.put(
                    each.extent().base(),
                    new Reached(each.extent(), each.extent().base()));
        }
        return memory;
    }

    /**
     * The same bytes at the addresses that they have here. Each plane is checked against its allocation, because a
     * kernel that strays takes the context down, and the engine with it.
     */
    RunCursor translate(RunCursor atPeer) throws ProtocolException {
        Runs runs = atPeer.runs();
        int[] blocks = new int[runs.blockCount()];
        Arrays.setAll(blocks, runs::blockId);
        long lastBlock = 0;
        for (int block : blocks) {
            lastBlock = Math.max(lastBlock, Integer.toUnsignedLong(block));
        }
        List<Memory.Area> planes = new ArrayList<>(runs.planes().size());
        for (Memory.Area plane : runs.planes()) {
            Map.Entry<Long, Reached> found = byPeerBase.floorEntry(plane.address());
            if (found == null || !found.getValue().atPeer().covers(plane.address(), reach(plane, runs, lastBlock))) {
                throw new ProtocolException("the peer offered a plane that lies outside the memory that it shared");
            }
            long address = found.getValue().here() + (plane.address() - found.getKey());
            planes.add(new Memory.Area(address, plane.blockBytes(), plane.strideBytes(), null));
        }
        return new Runs(ownMemory, planes, blocks, 0, blocks.length, runs.pattern()).cursor(atPeer.position());
    }

    /** Called once no read is in flight. It may block. */
    void unmap() {
        if (mappings != null) {
            mappings.close();
        }
    }

    /** How far past a plane's address the runs end; negative if the numbers make no sense. */
    private static long reach(Memory.Area plane, Runs runs, long lastBlock) {
        Runs.Pattern pattern =
                Objects.requireNonNullElse(runs.pattern(), new Runs.Pattern(0, plane.blockBytes(), 0, 1));
        if (lastBlock > Integer.MAX_VALUE
                || (plane.strideBytes() | pattern.offset() | pattern.length() | pattern.stride() | pattern.count())
                        < 0) {
            return -1;
        }
        try {
            long lastRun = Math.addExact(pattern.offset(), Math.multiplyExact(pattern.count() - 1, pattern.stride()));
            return Math.addExact(
                    Math.multiplyExact(lastBlock, plane.strideBytes()), Math.addExact(lastRun, pattern.length()));
        } catch (ArithmeticException e) {
            return -1;
        }
    }
}
