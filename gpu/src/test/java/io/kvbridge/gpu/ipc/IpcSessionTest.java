package io.kvbridge.gpu.ipc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.gpu.CudaDevices;
import io.kvbridge.gpu.CudaIpc;
import io.kvbridge.gpu.LevelZeroDevices;
import io.kvbridge.gpu.LevelZeroIpc;
import io.kvbridge.gpu.OnDouble;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IpcSessionTest extends OnDouble {
    private static final int RUN_BYTES = 512;
    private static final int RUNS = 64;

    private GpuDevice device;
    private Puller puller;
    private Puller.Session session;
    private Runs source;
    private Runs destination;
    private Puller.Registration sourceKey;
    private Puller.Registration destinationKey;

    @BeforeEach
    void connectToAnotherProcess() throws IOException {
        device = open(0);
        puller = (cuda() ? new CudaIpc() : new LevelZeroIpc()).start(Map.of());
        undo.add(puller::close);
        session = puller.open(true, _ -> {});
        source = scattered(device, allocate(device, 2 << 20) + 4099, RUN_BYTES, RUNS);
        destination = scattered(device, allocate(device, 2 << 20), RUN_BYTES, RUNS);
        sourceKey = puller.register(source.memory());
        undo.add(sourceKey::close);
        destinationKey = puller.register(destination.memory());
        undo.add(destinationKey::close);
    }

    @Test
    void aPeersPoolIsMappedOnceReadAtItsOffsetAndUnmappedWhenForgotten() throws IOException {
        Peer peer = startPeer();
        for (int i = 0; i < 3; i++) {
            pull(peer.runs(), peer.key()).awaitSuccess();
        }
        assertHolds(device, destination, Sharer.VALUE);
        assertEquals(1, driver.get("mappings"));
        session.forget(peer.key());
        await("the unmapping", () -> driver.get("mappings") == 0);
    }

    @Test
    void aSessionGoesOnReadingAPoolThatAnotherHasUnmapped() throws IOException {
        Peer peer = startPeer();
        Puller other = (cuda() ? new CudaIpc() : new LevelZeroIpc()).start(Map.of());
        undo.add(other::close);
        Puller.Session second = other.open(true, _ -> {});
        second.connect(peer.address());
        Heard read = new Heard();
        second.pull(pairs(peer.runs(), destination), peer.key(), destinationKey, read);
        read.awaitSuccess();
        pull(peer.runs(), peer.key()).awaitSuccess();
        assertEquals(cuda() ? 1 : 2, driver.get("mappings"), "CUDA maps a handle once, and counts its users");

        other.close();
        await("the other's mapping to go", () -> driver.get("mappings") == 1);
        copy(device, onHost(filled(destination.bytes(), 0)), destination).awaitSuccess();
        pull(peer.runs(), peer.key()).awaitSuccess();
        assertHolds(device, destination, Sharer.VALUE);
    }

    @Test
    void aMappingOutlivesItsSessionUntilAStalledReadHasStopped() throws IOException {
        Peer peer = startPeer();
        driver.set("stalled", 1);
        Heard read = pull(peer.runs(), peer.key());
        await("the read to be issued", () -> driver.get("queued") > 0);
        puller.close();
        read.awaitFailure();
        roundTrip(device);
        assertFalse(read.stopped);
        assertEquals(1, driver.get("mappings"));
        driver.set("stalled", 0);
        read.awaitProof();
    }

    @Test
    void aHandleThatDoesNotOpenFailsTheReadAndIsTriedAgain() throws IOException {
        Peer peer = startPeer();
        driver.set("no_ipc_open", 1);
        Heard read = pull(peer.runs(), peer.key());
        read.awaitProof();
        assertTrue(read.failure.contains("could not be mapped"), read.failure);
        driver.set("no_ipc_open", 0);
        pull(peer.runs(), peer.key()).awaitSuccess();
    }

    @Test
    void aSourceHearsThatItsReaderStoppedOnlyOnceTheProcessIsGone() throws IOException {
        Peer peer = startPeer();
        Puller.Session serving = puller.open(false, _ -> {});
        serving.connect(peer.address());
        AtomicBoolean stopped = new AtomicBoolean();
        serving.close(() -> stopped.set(true));
        pull(peer.runs(), peer.key()).awaitSuccess();
        assertFalse(stopped.get());
        peer.process().destroyForcibly();
        await("the reader's end", stopped::get);
    }

    @Test
    void twoBridgesOfOneProcessNeedNoHandle() throws IOException {
        session.connect(session.address());
        copy(device, onHost(filled(source.bytes(), 6)), source).awaitSuccess();
        pull(source, sourceKey.key()).awaitSuccess();
        assertHolds(device, destination, 6);
        assertEquals(0, driver.get("mappings"));
    }

    @ParameterizedTest
    @ValueSource(longs = {-8192, (2 << 20) - 8192, 1L << 40})
    void aPlaneOutsideTheSharedMemoryNeverReachesTheKernel(long shift) throws IOException {
        session.connect(session.address());
        Heard read =
                pull(scattered(device, source.planes().getFirst().address() + shift, RUN_BYTES, RUNS), sourceKey.key());
        assertTrue(read.awaitFailure().contains("outside the memory"), read.failure);
    }

    @Test
    void aMalformedKeyOrAddressIsRefused() throws IOException {
        assertThrows(UnavailableException.class, () -> session.connect(new byte[] {1, 2}));
        session.connect(session.address());
        assertTrue(pull(source, new byte[0]).awaitFailure().contains("another version"));
        assertTrue(
                pull(source, Arrays.copyOf(sourceKey.key(), 20)).awaitFailure().contains("cut short"));
    }

    @Test
    void memoryWithNoHandleSaysThatPeersCannotReadIt() throws IOException {
        driver.set("no_ipc", 1);
        try (Puller.Registration registration = puller.register(source.memory())) {
            assertTrue(registration.unreadable().contains("this memory"), registration.unreadable());
        }
    }

    private Heard pull(Runs from, byte[] key) {
        Heard heard = new Heard();
        heard.cancel = session.pull(pairs(from, destination), key, destinationKey, heard);
        return heard;
    }

    private Peer startPeer() throws IOException {
        ChildJvm child = ChildJvm.start(JvmCommand.of(Sharer.class)
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .arguments(List.of(kind))
                .builder());
        undo.add(child::close);
        String[] words = child.process()
                .inputReader(StandardCharsets.US_ASCII)
                .readLine()
                .split(" ", -1);
        byte[] address = HexFormat.of().parseHex(words[0]);
        session.connect(address);
        Runs runs = scattered(device, Long.parseLong(words[2]), RUN_BYTES, RUNS);
        return new Peer(child.process(), address, HexFormat.of().parseHex(words[1]), runs);
    }

    @SuppressWarnings("ArrayRecordComponent")
    private record Peer(Process process, byte[] address, byte[] key, Runs runs) {}

    /** Shares a pool that starts in the middle of an allocation. */
    static final class Sharer {
        static final int VALUE = 5;

        private Sharer() {}

        static void main(String[] arguments) throws IOException {
            boolean cuda = arguments[0].equals("cuda");
            GpuDevice device = (cuda ? new CudaDevices() : new LevelZeroDevices()).open(1);
            long address = device.allocate(2 << 20).address() + 4099;
            Runs runs = scattered(device, address, RUN_BYTES, RUNS);
            copy(device, onHost(filled(runs.bytes(), VALUE)), runs).awaitSuccess();
            Puller puller = (cuda ? new CudaIpc() : new LevelZeroIpc()).start(Map.of());
            System.out.println(HexFormat.of()
                            .formatHex(puller.open(false, _ -> {}).address()) + " "
                    + HexFormat.of().formatHex(puller.register(runs.memory()).key()) + " " + address);
            System.in.readAllBytes();
        }
    }
}
