package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which NICs carry a pull, and what happens when they fail. On the verbs double, so all of it is simulated. */
final class RailsTest extends OnTheDouble {
    @Test
    void aPullIsStripedOverNicsThatAreAlike() throws IOException {
        assertStripedOverBoth(pair());
    }

    @Test
    void aMuchSlowerNicIsKeptInReserve() throws IOException {
        VerbsDouble.set("slow", 0b01);
        Pair pair = warm(pair());

        pair.assertCopies();
        assertEquals(0, VerbsDouble.count("bytes0"));

        VerbsDouble.set("down", 0b10);
        pair.connect();
        pair.assertCopies();
        assertEquals(4 << 20, VerbsDouble.count("bytes0"));
    }

    @Test
    void theNicNearestTheGpuIsUsedUntilItFails() throws IOException {
        VerbsDouble.set("devices", 3);
        place("class/infiniband/double0/device", "pci0000:80/0000:80:01.0/0000:81:00.0", 1);
        place("class/infiniband/double1/device", "pci0000:10/0000:10:02.0/0000:19:00.0", 0);
        place("class/infiniband/double2/device", "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:01.0/0000:14:00.0", 0);
        place("bus/pci/devices/0000:1a:00.0", "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:00.0/0000:1a:00.0", 0);
        Runs from = new Blocks(Blocks.HOST, 1, 64, 16384).random().backwards();
        Runs to = new Blocks(Blocks.device("cuda", Map.of("pciAddress", "0000:1A:00.0")), 1, 64, 16384).backwards();
        Pair pair = pair();

        for (int nearest = 2; nearest >= 0; nearest--) {
            warm(pair).assertCopies(from, to);
            assertEquals(1 << 20, VerbsDouble.count("bytes" + nearest));
            if (nearest > 0) {
                VerbsDouble.set("down", 0b111 << nearest);
                pair.connect();
            }
        }
    }

    @Test
    void aNicIsNearTheMemoryAndGpusOfItsOwnNode() throws IOException {
        place("class/infiniband/double0/device", "pci0000:80/0000:80:01.0/0000:81:00.0", 1);
        place("bus/pci/devices/0000:91:00.0", "pci0000:90/0000:90:01.0/0000:91:00.0", 1);
        Path nic = sysfs.resolve("class/infiniband/double0");

        assertEquals(Topology.SAME_NODE, Topology.distanceToGpu(nic, "0000:91:00.0"));
        assertEquals(Topology.FAR, Topology.distanceToGpu(nic, "0000:92:00.0"));
        assertEquals(Topology.SAME_NODE, Topology.distanceToNode(nic, 1));
        assertEquals(Topology.FAR, Topology.distanceToNode(nic, 0));
        assertEquals(Topology.FAR, Topology.distanceToNode(nic.resolveSibling("double1"), -1));
    }

    @Test
    void aPortThatGoesDownIsLeftOutAndTakenBackWhenItReturns() throws IOException {
        Pair pair = warm(pair());

        VerbsDouble.set("down", 0b01);
        awaitBroken(pair, "double0:1 is down");
        pair.connect();
        pair.assertCopies();
        assertEquals(0, VerbsDouble.count("bytes0"));

        VerbsDouble.set("down", 0);
        awaitBroken(pair, "has come up");
        pair.connect();
        assertStripedOverBoth(pair);
    }

    @Test
    void aDeviceWithAFatalErrorIsLeftOut() throws IOException {
        Pair pair = warm(pair());

        VerbsDouble.set("fatal", 0b10);
        awaitBroken(pair, "double1 has had a fatal error");
        // The source's end can never be proven stopped now, so it is not waited for.
        pair.serving.close(() -> {});
        pair = new Pair(pair.source, pair.reader);

        pair.assertCopies();
        assertEquals(0, VerbsDouble.count("bytes1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"silent", "unresolved"})
    void aRailThatIsDeadBehindAnActivePortIsLeftOutAndTriedAgainLater(String fault) throws IOException {
        Pair pair = warm(pair("rejoin-millis=1"));

        VerbsDouble.set(fault, 0b01);
        pair.connect();
        pair.assertCopies();
        assertEquals(0, VerbsDouble.count("bytes0"));

        Await.until("the reader asks for a fresh session", () -> !pair.readerBroken.isEmpty());
        assertTrue(pair.readerBroken.getFirst().startsWith("trying "), pair.readerBroken::toString);
        VerbsDouble.set(fault, 0);
        pair.connect();
        assertStripedOverBoth(pair);
    }

    @Test
    void withNoLinkThatAnswersAPullFailsAndStopsWithoutARead() throws IOException {
        VerbsDouble.set("silent", 0b11);
        Pair pair = pair();
        Runs runs = new Blocks(Blocks.HOST, 1, 1, 64).backwards();

        String failure = pair.pull(runs, runs).awaitStop();

        assertTrue(failure.startsWith("no rail pair reaches the peer"), failure);
        assertEquals(0, VerbsDouble.count("reads"));
    }

    @Test
    void withEveryPortDownASessionIsRefusedForNowButNotForGood() throws IOException {
        Pair pair = pair();
        VerbsDouble.set("down", 0b11);

        IOException refusal = assertThrows(IOException.class, () -> pair.reader.open(true, cause -> {}));

        assertFalse(refusal instanceof UnavailableException);
        assertEquals("no RDMA port can be used: double0:1 is down, double1:1 is down", refusal.getMessage());
    }

    @Test
    void endsWithDifferentAddressFamiliesSaySo() throws IOException {
        VerbsDouble.set("ethernet", 1);
        Puller source = start("address-family=ipv6");
        Puller reader = start();

        IOException refusal = assertThrows(IOException.class, () -> new Pair(source, reader));

        assertTrue(refusal.getMessage().contains("rdma.address-family"), refusal.getMessage());
    }

    private static void assertStripedOverBoth(Pair pair) throws IOException {
        warm(pair).assertCopies();
        assertTrue(VerbsDouble.count("bytes0") > 1 << 20 && VerbsDouble.count("bytes1") > 1 << 20);
    }

    /** Lets every lane answer, and starts the counts of bytes afresh. */
    private static Pair warm(Pair pair) throws IOException {
        pair.assertCopies();
        IntStream.range(0, 4).forEach(nic -> VerbsDouble.set("bytes" + nic, 0));
        return pair;
    }

    private static void awaitBroken(Pair pair, String cause) {
        for (List<String> heard : List.of(pair.sourceBroken, pair.readerBroken)) {
            Await.until("the session is reported broken", () -> !heard.isEmpty());
            assertTrue(heard.getFirst().contains(cause), heard::toString);
        }
    }

    private void place(String link, String device, int node) throws IOException {
        Path folder = Files.createDirectories(sysfs.resolve("devices").resolve(device));
        Files.writeString(folder.resolve("numa_node"), node + "\n");
        Files.createDirectories(sysfs.resolve(link).getParent());
        Files.createSymbolicLink(sysfs.resolve(link), folder);
    }

    @Test
    void aGpuPoolIsExportedOnceAndTheNearestNicGetsTheLastOfBar1() throws IOException {
        place("class/infiniband/double0/device", "pci0000:80/0000:80:01.0/0000:81:00.0", 1);
        place("class/infiniband/double1/device", "pci0000:10/0000:10:02.0/0000:19:00.0", 0);
        place("bus/pci/devices/0000:1a:00.0", "pci0000:10/0000:10:01.0/0000:1a:00.0", 0);
        AtomicInteger exports = new AtomicInteger();
        Device plain = Blocks.device("cuda", Map.of("pciAddress", "0000:1a:00.0"));
        Device gpu = (Device) Proxy.newProxyInstance(
                Device.class.getClassLoader(), new Class<?>[] {Device.class}, (_, method, arguments) -> {
                    if (!method.getName().equals("exportDmaBuf")) {
                        return method.invoke(plain, arguments);
                    }
                    exports.incrementAndGet();
                    return new Device.DmaBuf(Libc.sealedMemoryFile("dma-buf", 4096), 0);
                });
        VerbsDouble.set("dma_buf_left", 1);

        RegionTable keys = new RegionTable(
                start().register(new Blocks(gpu, 1, 1, 4096).memory).key());

        assertEquals(1, exports.get());
        assertEquals(RegionTable.ABSENT, keys.distance(0));
        assertEquals(Topology.SAME_HOST_BRIDGE, keys.distance(1));
    }
}
