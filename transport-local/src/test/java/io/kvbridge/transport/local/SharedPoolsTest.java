package io.kvbridge.transport.local;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.bindings.Libc;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.PeerMemory;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
@Timeout(120)
class SharedPoolsTest {
    private static final Options SOON = Options.within(Duration.ofSeconds(60));
    private static final long PID = ProcessHandle.current().pid();
    private static final int MIB = 1 << 20;

    private final Bridge owner = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
    private final Bridge holder = Bridge.start(Settings.defaults());

    SharedPoolsTest() throws IOException {}

    @AfterEach
    void closeBridges() throws IOException {
        holder.close();
        owner.close();
        assertEquals(List.of(), mappings("r"));
        assertEquals(List.of(), poolFiles());
    }

    private static List<String> mappings(String permissions) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("memfd:kvbridge-pool") && line.contains(" " + permissions))
                .toList();
    }

    private static List<Path> poolFiles() throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors
                    .filter(descriptor -> target(descriptor).contains("memfd:kvbridge-pool"))
                    .toList();
        }
    }

    private static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }

    /** The memory that a file really takes. */
    private static long residentBytes(Path descriptor) throws IOException {
        Process stat = new ProcessBuilder("stat", "-L", "-c", "%b", "/proc/" + PID + "/fd/" + descriptor.getFileName())
                .start();
        return 512 * Long.parseLong(stat.inputReader().readAllAsString().strip());
    }

    private static byte[] keyOf(Path descriptor, long address, long bytes) {
        long name = Long.parseUnsignedLong(target(descriptor).replaceAll(".*-| .*", ""), 16);
        return ByteBuffer.allocate(28)
                .putInt(Integer.parseInt(descriptor.getFileName().toString()))
                .putLong(name)
                .putLong(address)
                .putLong(bytes)
                .array();
    }

    private Pool adopted(Bridge bridge, int blockBytes, int blocks) {
        return bridge.adopt(blocks, List.of(Plane.of(Arena.ofAuto().allocate((long) blockBytes * blocks), blockBytes)));
    }

    /** Moves every other block of the source, and returns the path. */
    private String move(Pool source, Pool destination, boolean push) {
        int blocks = source.blockCount() / 2;
        try (Lease from =
                        source.claim(IntStream.range(0, blocks).map(i -> 2 * i).toArray());
                Lease to = destination.claim(
                        IntStream.range(0, blocks).map(i -> blocks - 1 - i).toArray())) {
            IntStream.range(0, blocks).forEach(i -> source.block(0, 2 * i).fill((byte) (i % 251 + 1)));
            Grant grant = push ? owner.grantWrite(SOON, to.view()) : owner.grantRead(SOON, from.view());
            Outcome outcome = (push
                            ? holder.write(grant.ticket(), SOON, from.view())
                            : holder.read(grant.ticket(), SOON, to.view()))
                    .await();
            assertTrue(outcome.succeeded() && grant.await().succeeded(), outcome::toString);
            for (int i = 0; i < blocks; i++) {
                assertEquals(-1, source.block(0, 2 * i).mismatch(destination.block(0, blocks - 1 - i)));
            }
            return outcome.path();
        }
    }

    @Test
    void onlyTheSourceHasToBeAllocatedByItsBridge() {
        assertEquals("local/shared", move(owner.allocate(1, 1000, 20_000), adopted(holder, 1000, 10_000), false));
        assertEquals("local/shared", move(holder.allocate(1, 1000, 20_000), adopted(owner, 1000, 10_000), true));
        assertEquals("local/ring", move(adopted(owner, 1000, 20_000), holder.allocate(1, 1000, 10_000), false));
    }

    @Test
    void longRunsOfAdoptedMemoryAreReadByTheKernel() throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(LocalPathsTest.ptraceIsUnrestricted());
        assertEquals("local/cma", move(adopted(owner, 65536, 400), holder.allocate(1, 65536, 200), false));
    }

    @Test
    void aReaderMapsAPoolReadOnlyAndUnmapsItWhenItRetires() throws IOException {
        Pool destination = adopted(holder, MIB, 8);
        for (int round = 0; round < 5; round++) {
            Pool source = owner.allocate(1, MIB, 16);
            assertEquals("local/shared", move(source, destination, false));
            // The other is the memory of the probe.
            assertEquals(2, mappings("r--s").size());
            assertTrue(source.retire().await().succeeded());
            while (mappings("r--s").size() > 1) {
                LockSupport.parkNanos(1_000_000);
            }
        }
    }

    @Test
    void aPoolTakesMemoryOnlyForBlocksThatHaveBeenLeased() throws IOException {
        Pool pool = owner.allocate(2, MIB, 512);
        Path file = poolFiles().getFirst();
        assertEquals(0, residentBytes(file));
        try (Lease _ = pool.claim(100, 101, 400)) {
            while (residentBytes(file) < 8 * MIB) {
                LockSupport.parkNanos(1_000_000);
            }
            assertEquals(8 * MIB, residentBytes(file));
            assertEquals(0, pool.block(1, 400).get(JAVA_BYTE, 0));
        }
    }

    @Test
    void aRetiredPoolsMemoryIsFreedThoughAReaderStillHasItsFile() throws IOException {
        Pool pool = owner.allocate(1, MIB, 8);
        pool.block(0, 3).fill((byte) 1);
        int kept = Libc.duplicate(
                Integer.parseInt(poolFiles().getFirst().getFileName().toString()));
        try {
            assertTrue(pool.retire().await().succeeded());
            assertEquals(0, residentBytes(Path.of(Integer.toString(kept))));
        } finally {
            Libc.close(kept);
        }
    }

    @Test
    void nobodyCanShrinkAPool() throws IOException {
        var _ = owner.allocate(1, MIB, 8);
        Path file = poolFiles().getFirst();
        assertTrue(file.toFile().setWritable(true));
        try (RandomAccessFile opened = new RandomAccessFile(file.toFile(), "rw")) {
            assertThrows(IOException.class, () -> opened.setLength(MIB));
        }
    }

    @Test
    void aBridgeThatMayNotUseThePathKeepsItsPoolsPrivate() throws IOException {
        try (Bridge ringOnly = Bridge.start(Settings.defaults().paths("local/ring"))) {
            var _ = ringOnly.allocate(1, MIB, 8);
            assertEquals(List.of(), poolFiles());
        }
    }

    private static void assertNotMapped(byte[] key, String cause) throws IOException {
        try (PeerMemory memory = new PeerMemory(key)) {
            String message =
                    assertThrows(IOException.class, () -> memory.map(PID)).getMessage();
            assertTrue(message.contains(cause), message);
        }
    }

    @Test
    void aKeyThatNamesAnotherFileOrAnotherSizeIsRefused() throws IOException {
        var _ = owner.allocate(1, MIB, 8);
        Path file = poolFiles().getFirst();
        assertNotMapped(keyOf(file, 0, 16 * MIB), "size");
        assertNotMapped(ByteBuffer.wrap(keyOf(file, 0, 8 * MIB)).putLong(4, 1).array(), "not the shared memory");
    }

    @Test
    void anOfferOutsideTheMappingIsRefused() throws IOException {
        var _ = owner.allocate(1, MIB, 8);
        try (PeerMemory memory = new PeerMemory(keyOf(poolFiles().getFirst(), MIB, 8 * MIB))) {
            memory.map(PID);
            assertEquals(MIB, memory.locate(offer(MIB, 7, null)).bytes());
            for (Runs outside : List.of(
                    offer(MIB, 8, null),
                    offer(MIB, -1, null),
                    offer(MIB, Integer.MAX_VALUE, null),
                    offer(0, 0, null),
                    offer(MIB + 1, 7, null),
                    offer(MIB, 7, new Runs.Pattern(0, 1, MIB, 2)))) {
                assertThrows(IOException.class, () -> memory.locate(outside));
            }
        }
    }

    private static Runs offer(long address, int block, Runs.Pattern pattern) {
        return new Runs(null, List.of(new Memory.Area(address, MIB, MIB, null)), new int[] {block}, 0, 1, pattern);
    }
}
