package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.doubles.GpuDouble;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole transfers between GPU pools, on the verbs double and the GPU doubles. All of it is simulated. */
final class GpuMemoryTest extends OnTheDouble {
    private static final int PLANES = 3;
    private static final int BLOCKS = 8;
    private static final int BLOCK_BYTES = 5000;
    private static final int[] FROM = {6, 1, 2, 4};
    private static final int[] TO = {0, 7, 3, 5};

    private GpuDouble driver;
    private Gpu gpu;

    @AfterEach
    void restoreTheDriver() {
        if (driver != null) {
            List.of("no_dma_buf", "needs_flush", "flushes").forEach(knob -> driver.set(knob, 0));
            assertEquals(0, driver.get("violations"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cuda", "level-zero"})
    void gpuMemoryGoesByDmaBuf(String kind) throws IOException {
        open(kind, 0);

        assertEquals("rdma+dma-buf", read("rdma.region-bytes", "16384"));
        assertTrue(VerbsDouble.count("dma_buf_regions") > 0);
        assertEquals(0, VerbsDouble.count("peer_regions"));
        assertEquals(0, driver.get("flushes"));
    }

    @ParameterizedTest
    @CsvSource({"cuda, 1, -1, auto", "cuda, 0, 0, auto", "cuda, 0, -1, peer-memory", "level-zero, 0, 0, auto"})
    void withoutDmaBufItGoesByPeerMemory(String kind, int gpuRefuses, int nicsAccept, String option)
            throws IOException {
        open(kind, 0);
        driver.set("no_dma_buf", gpuRefuses);
        VerbsDouble.set("dma_buf", nicsAccept);

        assertEquals("rdma+peer-memory", read("rdma.gpu-memory", option));
        assertEquals(0, VerbsDouble.count("dma_buf_regions"));
    }

    @ParameterizedTest
    @CsvSource({"cuda, 0, auto", "cuda, -1, staged", "level-zero, 0, auto"})
    void withNeitherItIsStaged(String kind, int nicsAccept, String option) throws IOException {
        open(kind, 0);
        VerbsDouble.set("dma_buf", nicsAccept);
        VerbsDouble.set("peer_memory", nicsAccept);

        assertEquals("rdma+staged", read("rdma.gpu-memory", option));
    }

    @Test
    void aNicThatCannotReachTheGpuIsDoneWithout() throws IOException {
        open("cuda", 0);
        VerbsDouble.set("dma_buf", 0b10);

        assertEquals("rdma+dma-buf", read("rdma.gpu-memory", "auto"));
        assertTrue(VerbsDouble.count("bytes1") >= (long) PLANES * FROM.length * BLOCK_BYTES);
    }

    @Test
    void aGpuThatNeedsAFlushHasHadOneWhenTheReadSettles() throws IOException {
        open("cuda", 1);

        read("rdma.gpu-memory", "auto");

        assertEquals(1, driver.get("flushes"));
    }

    @Test
    void aReadThatIsForcedToStopIsFlushedToo() throws IOException {
        open("cuda", 1);
        Bridge source = bridge();
        Bridge reader = bridge();
        Ticket ticket = source.grantRead(
                        Options.defaults(), pool(source).claim(FROM).view())
                .ticket();
        // One read for the probe, and two of data.
        VerbsDouble.set("reads_left", 3);
        Operation read = reader.read(ticket, pool(reader).claim(TO).view());
        Await.until("some reads have landed", () -> VerbsDouble.count("reads") > 3);

        read.cancel();

        assertEquals(Reason.CANCELLED, read.await().reason());
        assertEquals(1, driver.get("flushes"));
    }

    private void open(String kind, int needsFlush) throws IOException {
        assumeTrue(GpuDouble.buildable(kind), "needs the headers of " + kind);
        driver = GpuDouble.install(kind);
        driver.set("needs_flush", needsFlush);
        VerbsDouble.reset(sysfs, driver.driverFile().toString());
        gpu = closedLater(Gpu.open(kind, 0));
    }

    private Pool pool(Bridge bridge) {
        return bridge.allocate(gpu, PLANES, BLOCK_BYTES, BLOCKS);
    }

    /** Checks every byte, and returns the path. */
    private String read(String... option) throws IOException {
        Bridge source = bridge(option);
        Bridge reader = bridge(option);
        Pool from = pool(source);
        Pool to = pool(reader);
        MemorySegment sent = new Blocks(Blocks.HOST, PLANES, FROM.length, BLOCK_BYTES).random().bytes;
        MemorySegment arrived = new Blocks(Blocks.HOST, PLANES, TO.length, BLOCK_BYTES).bytes;
        for (int i = 0; i < PLANES * FROM.length; i++) {
            gpu.write(sent.asSlice((long) i * BLOCK_BYTES, BLOCK_BYTES), address(from, FROM, i));
        }

        Ticket ticket =
                source.grantRead(Options.defaults(), from.claim(FROM).view()).ticket();
        Outcome outcome = reader.read(
                        ticket,
                        Options.defaults().requirePath("rdma"),
                        to.claim(TO).view())
                .await();

        assertTrue(outcome.succeeded(), outcome::toString);
        for (int i = 0; i < PLANES * TO.length; i++) {
            gpu.read(address(to, TO, i), arrived.asSlice((long) i * BLOCK_BYTES, BLOCK_BYTES));
        }
        assertEquals(-1, sent.mismatch(arrived));
        return outcome.path();
    }

    private static long address(Pool pool, int[] blocks, int slice) {
        Plane plane = pool.planes().get(slice / blocks.length);
        return plane.address() + blocks[slice % blocks.length] * plane.strideBytes();
    }
}
