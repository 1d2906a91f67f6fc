package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gpu;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.View;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class GpuPoolsTest extends WithBridges {
    @Test
    void twoGpuPoolsOfOneHostUseIpcUnasked() {
        Pool to = onGpu(reader, 0);
        assertEquals(ipc(), pathOfSuccess(read(all(onGpu(owner, 3)).view(), all(to).view(), Options.defaults())));
        assertTrue(holds(to, 3));
    }

    @Test
    void aPoolWithNoHandleIsStagedAndTheOutcomeSaysSoUnlessIpcWasRequired() {
        Pool to = onGpu(reader, 0);
        View slots = all(to).view();
        pathOfSuccess(
                read(all(onGpu(owner, 1)).view(), slots, Options.defaults().requirePath(ipc())));
        driver.set("no_ipc", 1);
        View from = all(onGpu(owner, 3)).view();

        Outcome refused = settled(read(from, slots, Options.defaults().requirePath(ipc())));
        assertSame(Reason.NO_PATH, refused.reason());
        assertTrue(refused.detail().contains(byVendor("expandable_segments", "no dma-buf")), refused.detail());
        String path = pathOfSuccess(read(from, slots, Options.defaults()));
        assertTrue(path.endsWith("+staged") && !path.contains("ipc"), path);
        assertTrue(holds(to, 3));
    }

    @Test
    void aDestinationNeedsNoHandle() {
        View from = all(onGpu(owner, 3)).view();
        Options overIpc = Options.defaults().requirePath(ipc());
        pathOfSuccess(read(from, all(onGpu(reader, 0)).view(), overIpc));
        driver.set("no_ipc", 1);
        Pool to = onGpu(reader, 0);

        pathOfSuccess(read(from, all(to).view(), overIpc));
        assertTrue(holds(to, 3));
    }

    @Test
    void aPinnedPoolIsZeroedHostMemoryThatIsFreedAsItRetires() {
        Pool from = onGpu(reader, 3);
        long before = driver.get("live");
        Pool host = reader.allocatePinned(gpu, PLANES, BLOCK_BYTES, BLOCKS);
        assertEquals(before + 1, driver.get("live"));
        assertEquals(-1, host.block(1, 7).mismatch(filled(BLOCK_BYTES, 0)));

        try (Lease slots = all(host)) {
            assertTrue(settled(reader.copy(Options.defaults(), all(from).view(), slots.view()))
                    .succeeded());
        }

        assertEquals(-1, host.block(1, 7).mismatch(filled(BLOCK_BYTES, 3)));
        before = driver.get("live");
        settled(host.retire());
        assertEquals(before - 1, driver.get("live"));
    }

    @Test
    void theCallersMemoryIsPinnedUntilItsScopeIsClosed() throws IOException {
        MemorySegment host = filled(BLOCK_BYTES, 0);
        Gpu.Scope pinned = gpu.pin(host);
        assertThrows(IOException.class, () -> gpu.pin(host));
        pinned.close();
        pinned.close();
        gpu.pin(host).close();
        assertThrows(IllegalArgumentException.class, () -> gpu.pin(MemorySegment.ofArray(new byte[1])));
    }

    @Test
    void aBridgeWithPoolsOnBothVendorsGpusProbesIpcOnTheRightOne() throws IOException {
        String otherKind = byVendor("level-zero", "cuda");
        install(otherKind);
        try (Gpu other = Gpu.open(otherKind, 0)) {
            Pool first = reader.allocate(other, 1, 64, 1);
            assertEquals(
                    ipc(),
                    pathOfSuccess(read(
                            all(onGpu(owner, 3)).view(), all(onGpu(reader, 0)).view(), Options.defaults())));
            settled(first.retire());
        }
    }

    @Test
    void anotherAllocatorsMemoryIsAdoptedAtAnyOffsetButNotPastItsEnd() throws IOException {
        long address = allocate(open(0), 2 << 20) + (2 << 20) - 3 * BLOCKS * BLOCK_BYTES + 1;
        Function<Integer, Plane> plane =
                i -> Plane.on(gpu, address + (long) i * BLOCKS * BLOCK_BYTES, BLOCK_BYTES, BLOCK_BYTES);
        assertThrows(IllegalArgumentException.class, () -> owner.adopt(BLOCKS, List.of(plane.apply(2))));
        Pool from = owner.adopt(BLOCKS, List.of(plane.apply(0), plane.apply(1)));
        fill(from, 5);
        Pool to = onGpu(reader, 0);
        assertEquals(ipc(), pathOfSuccess(read(all(from).view(), all(to).view(), Options.defaults())));
        assertTrue(holds(to, 5));
        settled(from.retire());
    }

    @Test
    void plainReadsAndWritesTakeAConfinedSegment() throws IOException {
        long address = owner.allocate(gpu, 1, 5 << 20, 1).planes().getFirst().address();
        byte[] content = new byte[5 << 20];
        new Random(1).nextBytes(content);
        try (Arena arena = Arena.ofConfined()) {
            gpu.write(arena.allocateFrom(ValueLayout.JAVA_BYTE, content), address);
            MemorySegment back = arena.allocate(content.length);
            gpu.read(address, back);
            assertArrayEquals(content, back.toArray(ValueLayout.JAVA_BYTE));
        }
    }

    @Test
    void aGatedGrantGivesWhatTheStreamWroteAndACancelledOneWaitsForTheStream() throws IOException {
        GpuDevice engine = open(0);
        WorkQueue stream = newQueue(engine);
        Pool computed = onGpu(owner, 7);
        Pool prompt = onGpu(owner, 0);
        driver.set("held_stream", driver.get("newest_stream"));
        for (int i = 0; i < PLANES; i++) {
            long from = computed.planes().get(i).address();
            long to = prompt.planes().get(i).address();
            engine.calls().run(_ -> stream.copy(from, to, BLOCKS * BLOCK_BYTES));
        }
        View gated = all(prompt).view().after(gpu.afterStream(stream.handle()));
        Pool to = onGpu(reader, 0);
        Operation read = read(gated, all(to).view(), Options.defaults());
        Grant cancelled = owner.grantRead(Options.defaults(), gated);
        cancelled.cancel();

        // A later read, with no gate, overtakes them both.
        pathOfSuccess(read(all(computed).view(), all(onGpu(reader, 0)).view(), Options.defaults()));
        assertEquals(Optional.empty(), read.poll());
        assertEquals(Optional.empty(), cancelled.poll());
        driver.set("held_stream", 0);
        pathOfSuccess(read);
        assertTrue(holds(to, 7));
        assertSame(Reason.CANCELLED, settled(cancelled).reason());
    }
}
