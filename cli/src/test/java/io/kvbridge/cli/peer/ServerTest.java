package io.kvbridge.cli.peer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Options;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerTest {
    private static final Duration PATIENCE = Duration.ofSeconds(100);

    private final MemoryBudget budget = new MemoryBudget(3 << 20);
    private final Server server =
            new Server(Settings.defaults().listen("127.0.0.1:0"), Map.of(BenchJob.KIND, BenchJob.class), budget);
    private final LocalBridge client = new LocalBridge(Settings.defaults());
    private final List<Peer> peers = new ArrayList<>();

    @AfterEach
    void close() {
        peers.forEach(Peer::close);
        client.close();
        server.close();
    }

    private Peer connect() {
        peers.add(Peer.connect(client.bridge(), server.address(), PATIENCE));
        return peers.getLast();
    }

    private static void start(Peer peer, int poolBytes) {
        peer.start(BenchJob.KIND, new BenchJob(Placement.HOST, false, 1, 4096, poolBytes, 1))
                .await();
    }

    private void awaitAllFree() {
        while (budget.reservedBytes() > 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    private static void assertRefused(String cause, org.junit.jupiter.api.function.Executable action) {
        Failure failure = assertThrows(Failure.class, action);
        assertEquals(1, failure.exitCode());
        assertTrue(failure.getMessage().contains(cause), failure.getMessage());
    }

    /** Connects to a new server through its real port, while it advertises another address. */
    private void connectToOneThatAdvertises(String advertised) throws IOException {
        // The port stays bound until the server has it, so that no other process can take it.
        try (Socket reserved = new Socket()) {
            reserved.setReuseAddress(true);
            reserved.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            String real = "127.0.0.1:" + reserved.getLocalPort();
            try (Server _ = new Server(Settings.defaults().listen(real).advertise(advertised), Map.of(), budget)) {
                Peer.connect(client.bridge(), real, PATIENCE).close();
            }
        }
    }

    @Test
    void anAdvertisedAddressThatDoesNotLeadToTheServerPointsToTheOption() throws IOException {
        try (Socket deaf = new Socket()) {
            deaf.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            for (String wrong : List.of("127.0.0.1:" + deaf.getLocalPort(), server.address())) {
                assertRefused(
                        "it advertises " + wrong
                                + ", which does not lead to it from here. Restart it with --advertise 127.0.0.1:",
                        () -> connectToOneThatAdvertises(wrong));
            }
        }
        connectToOneThatAdvertises("localhost:0");
    }

    @Test
    void clientsShareOneLimitAndLeavingMakesRoom() {
        Peer first = connect();
        start(first, 2 << 20);
        assertRefused("1 MiB of its --max-bytes 3 MiB is free", () -> start(connect(), 2 << 20));
        assertRefused("one job", () -> start(first, 4096));
        first.close();
        awaitAllFree();
        start(connect(), 3 << 20);
        assertEquals(3 << 20, budget.reservedBytes());
    }

    @Test
    void aClientThatFallsSilentLosesItsMemoryAndItsGrant() {
        Peer peer = connect();
        start(peer, 1 << 20);
        Ticket ticket = Ticket.decode(peer.call("grant", true, String.class));
        peer.closeWithoutGoodbye();
        peer.close();
        while (budget.reservedBytes() > 0) {
            server.tick();
            LockSupport.parkNanos(1_000_000);
        }
        assertFalse(client.bridge()
                .open(ticket, Options.within(PATIENCE))
                .finish()
                .await()
                .succeeded());
        assertRefused("heard nothing", () -> peer.call("grant", true, String.class));
    }

    @Test
    void aClientThatKeepsTalkingKeepsItsMemory() {
        Peer peer = connect();
        start(peer, 1 << 20);
        for (int tick = 0; tick < 3 * Server.SILENT_TICKS; tick++) {
            server.tick();
            assertTrue(peer.callWithinTimeout(Message.PING, true, Boolean.class));
        }
        assertEquals(1 << 20, budget.reservedBytes());
    }

    @Test
    void thereIsALimitOnClients() {
        for (int client = 0; client < Server.MAX_SESSIONS; client++) {
            connect();
        }
        assertRefused("busy with 64 clients", this::connect);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "{                 | not one that",
                "{\"version\": 2}  | version 1",
                "{\"version\": 1}  | not one that",
            })
    void aMessageThatItCannotReadIsRefusedAndHarmsNothing(String message, String cause) {
        Request request = client.bridge().request(server.address(), message, Options.within(PATIENCE));
        assertTrue(request.await().succeeded());
        assertTrue(
                request.reply().orElseThrow().contains(cause), request.reply().orElseThrow());
        start(connect(), 4096);
    }

    @Test
    void aJobIsCheckedAgainOnArrival() {
        var job = Message.JSON
                .<tools.jackson.databind.node.ObjectNode>valueToTree(new BenchJob(Placement.HOST, false, 1, 1, 1, 1))
                .put("poolBytes", -1L << 40);
        assertRefused(
                "does not fit",
                () -> connect().call(Message.START, new Message.Start(BenchJob.KIND, job), Boolean.class));
        assertEquals(0, budget.reservedBytes());
    }
}
