package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What real NICs, drivers and fabrics are known to do, taught to the verbs double. All of it is simulated. */
@Timeout(120)
final class RealFabricsTest extends OnTheDouble {
    @Test
    void eightRailsWithNoRouteBetweenThemCopyWithoutWaitingForAnyUnwiredPair() throws IOException {
        VerbsDouble.set("devices", 8);
        VerbsDouble.set("ethernet", 1);
        VerbsDouble.set("rail_only", 1);
        Pair pair = routedPair();
        try {
            pair.assertCopies();
            IntStream.range(0, 8).forEach(nic -> assertTrue(VerbsDouble.count("bytes" + nic) > 0));
        } finally {
            VerbsDouble.set("rail_only", 2);
        }
        awaitBackgroundConnections();
        assertEquals(2 * 8, VerbsDouble.count("unwired"), "one failure for each rail of each end");

        pair.connect();
        pair.assertCopies();
        awaitBackgroundConnections();
        assertEquals(2 * 8, VerbsDouble.count("unwired"), "failures are remembered");
    }

    @Test
    void aRoutedPairThatIsConnectedInTheBackgroundCarriesWhatNoOtherCan() throws IOException {
        VerbsDouble.set("ethernet", 1);
        Pair pair = routedPair();
        Runs from = new Blocks(Blocks.HOST, 1, 4, 4096).random().backwards();
        Runs to = new Blocks(Blocks.device("cuda", Map.of()), 1, 4, 4096).backwards();
        VerbsDouble.set("regions_left", 1);
        pair.registration(pair.reader, to.memory());
        VerbsDouble.set("regions_left", -1);
        byte[] key = pair.registration(pair.source, from.memory()).key().clone();
        // The destination is on the first NIC alone, and now the source on the second alone.
        key[2] = RegionTable.ABSENT;

        assertNull(pair.pull(from, key, to).awaitStop());
        assertArrayEquals(Blocks.contents(from), Blocks.contents(to));
    }

    /** A GPU's copy uses only the pair of its nearest NICs. At 16 reads in flight each, 400 Gb/s needs four queue pairs. */
    @Test
    void onEightRailsEveryRailPairHasFourQueuePairs() throws IOException {
        VerbsDouble.set("devices", 8);
        Pair pair = pair();

        List<RailPair> pairs = RailPair.between(
                SessionAddress.decode(pair.reading.address()), SessionAddress.decode(pair.serving.address()));
        assertEquals(
                Collections.nCopies(8 * 8, 4),
                pairs.stream().map(RailPair::sendQueues).toList());
        pair.assertCopies();
    }

    @Test
    void portsThatCannotBeUsedDoNotCountTowardsTheLimit() throws IOException {
        VerbsDouble.set("ports", 48);

        pair().assertCopies();
    }

    @ParameterizedTest
    @CsvSource({
        "gid-type=auto, GID 4 127.0.0.1",
        "'subnet=10.0.0.0/8, 203.0.113.0/24', GID 3 203.0.113.1",
        "subnet=fe80::/10, GID 1 fe80"
    })
    void anAddressOfThisNamespaceComesFirstUnlessASubnetIsNamed(String option, String chosen) throws IOException {
        VerbsDouble.set("ethernet", 1);
        VerbsDouble.set("foreign_gid", 1);

        String description = start(option, "devices=double0").description();

        assertTrue(description.contains(chosen), description);
    }

    @ParameterizedTest
    @ValueSource(strings = {"10.0.0.0", "10.0.0.0/33", "localhost/8", ""})
    void aBadSubnetIsNamed(String subnet) {
        String reason = assertThrows(UnavailableException.class, () -> start("subnet=" + subnet))
                .getMessage();

        assertTrue(reason.contains("rdma.subnet"), reason);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void firmwareThatHasNotResetAQueuePairGivesNoProofUntilItHas(int fault) throws IOException {
        Pair pair = pair("devices=double0", "queue-pairs=1");
        Heard heard = heldRead(pair);
        VerbsDouble.set("firmware", fault);
        try {
            pair.reading.close(() -> {});
            Await.until("it has tried twice", () -> VerbsDouble.count("resets_refused") >= 2 || heard.isStopped());
            assertFalse(heard.isStopped());
        } finally {
            VerbsDouble.set("firmware", 0);
        }
        heard.awaitStop();
    }

    @Test
    void aDeviceWithAFatalErrorNeverProvesThatItsReadsStopped() throws IOException {
        Pair pair = pair("devices=double0", "queue-pairs=1");
        Heard heard = heldRead(pair);
        AtomicBoolean readersStopped = new AtomicBoolean();
        VerbsDouble.set("fatal", 1);
        Await.until("both ends hear of it", () -> !pair.readerBroken.isEmpty() && !pair.sourceBroken.isEmpty());

        pair.serving.close(() -> readersStopped.set(true));
        pair.reader.close();
        pair.source.close();

        assertEquals(0, VerbsDouble.count("queue_pairs"));
        assertNotNull(heard.failure);
        assertFalse(heard.isStopped() || readersStopped.get());
    }

    @Test
    void aGpuIsExportedOnceForAllNicsAndTheNearestGetsWhatLittleRoomThereIs() throws IOException {
        Path gpu = Files.createDirectories(sysfs.resolve("devices/pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:00.0"));
        Path nic = Files.createDirectories(gpu.resolveSibling("0000:13:00.0"));
        Files.createSymbolicLink(
                Files.createDirectories(sysfs.resolve("bus/pci/devices")).resolve("0000:12:00.0"), gpu);
        Files.createSymbolicLink(
                Files.createDirectories(sysfs.resolve("class/infiniband/double1"))
                        .resolve("device"),
                nic);

        AtomicInteger exports = new AtomicInteger();
        Device device = Blocks.device("cuda", Map.of("pciAddress", "0000:12:00.0"), "exportDmaBuf", _ -> {
            exports.incrementAndGet();
            return new Device.DmaBuf(Libc.sealedMemoryFile("dma-buf", 1 << 16), 0);
        });
        VerbsDouble.set("dma_buf_left", 1);

        RegionTable key = new RegionTable(
                start().register(new Blocks(device, 1, 4, 4096).memory).key());

        assertEquals(1, exports.get());
        assertEquals(RegionTable.ABSENT, key.distance(0));
        assertEquals(Topology.SAME_SWITCH, key.distance(1));
    }

    @Test
    void aPortsRateComesFromSysfsWhichKnowsOfFasterLanes() throws IOException {
        Path port = Files.createDirectories(sysfs.resolve("class/infiniband/double0/ports/1"));
        Files.writeString(port.resolve("rate"), "800 Gb/sec (4X XDR)\n");

        String description = start("devices=double0").description();

        assertTrue(description.contains("800 Gb/s"), description);
    }

    /** No rail of the source shares a subnet with one of the reader. */
    private Pair routedPair() throws IOException {
        Puller source = start();
        VerbsDouble.set("host", 1);
        return new Pair(source, start());
    }

    private static Heard heldRead(Pair pair) throws IOException {
        pair.assertCopies();
        VerbsDouble.set("reads_left", 0);
        Heard heard = pair.pull(
                new Blocks(Blocks.HOST, 1, 4, 4096).random().backwards(),
                new Blocks(Blocks.HOST, 1, 4, 4096).backwards());
        Await.until("it is in flight", () -> VerbsDouble.count("in_flight") > 0);
        return heard;
    }

    private static void awaitBackgroundConnections() {
        Await.until(
                "the background threads end",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("kvbridge-rdma-connect")));
    }
}
