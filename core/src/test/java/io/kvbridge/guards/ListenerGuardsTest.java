package io.kvbridge.guards;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Service;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.FieldWriter;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.internal.wire.LinkFrame;
import io.kvbridge.internal.wire.Positions;
import io.kvbridge.internal.wire.RequestFrame;
import io.kvbridge.internal.wire.RouteFrame;
import io.kvbridge.internal.wire.TransferFrame;
import io.kvbridge.spi.Instrumented;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever one connection does wrong, a grant made before it is still read whole by a peer afterwards. */
@Timeout(180)
class ListenerGuardsTest {
    private static final String SECRET = "correct horse battery staple";
    private static final int HELLO_BYTES = 39;
    private static final int BLOCKS = 4;
    private static final int BLOCK_BYTES = 8192;
    private static final Options PATIENT = Options.within(Duration.ofMinutes(3));

    private final List<Bridge> bridges = new ArrayList<>();
    private Bridge owner;
    private Pool pool;
    private View granted;
    private Grant grant;

    private Bridge start(Settings settings) throws IOException {
        bridges.add(Bridge.start(settings.option("spin-micros", "0")));
        return bridges.getLast();
    }

    private Bridge peer() throws IOException {
        return start(Settings.defaults().secret(SECRET));
    }

    private void listen(Settings settings) throws IOException {
        owner = start(settings.listen("localhost:0").secret(SECRET).onRequest(message -> "re: " + message));
        pool = owner.allocate(1, BLOCK_BYTES, BLOCKS + 1);
        IntStream.range(0, BLOCKS).forEach(block -> pool.block(0, block).fill((byte) (block + 1)));
        granted = pool.claim(0, 1, 2, 3).view();
        grant = owner.grantRead(PATIENT.reusable(), granted);
    }

    private Outcome read(Bridge reader) {
        Pool slots = reader.allocate(1, BLOCK_BYTES, BLOCKS);
        Outcome outcome = reader.read(
                        grant.ticket(), PATIENT, slots.claim(0, 1, 2, 3).view())
                .await();
        for (int block = 0; block < BLOCKS && outcome.succeeded(); block++) {
            assertEquals(-1, slots.block(0, block).mismatch(pool.block(0, block)));
        }
        return outcome;
    }

    private static void assertFailed(Reason reason, String words, Outcome outcome) {
        assertEquals(reason, outcome.reason(), outcome::toString);
        assertTrue(outcome.detail().contains(words), outcome::toString);
    }

    private void assertUnharmed() throws IOException {
        assertEquals(Reason.NONE, read(peer()).reason());
        assertTrue(owner.healthy());
    }

    @AfterEach
    void closeBridges() {
        bridges.reversed().forEach(Bridge::close);
    }

    @Test
    void aWrongOrMissingSecretIsNamedAsTheCause() throws IOException {
        listen(Settings.defaults());
        assertFailed(
                Reason.UNAUTHENTICATED, "wrong", read(start(Settings.defaults().secret("another"))));
        assertFailed(Reason.UNAUTHENTICATED, "missing", read(start(Settings.defaults())));
        String open = start(Settings.defaults().listen("localhost:0")).address().orElseThrow();
        assertFailed(
                Reason.UNAUTHENTICATED,
                "missing",
                peer().request(open, "hello", PATIENT).await());
        assertUnharmed();
    }

    @Test
    void theSecretNeverCrossesTheWireAndARecordedHandshakeIsWorthless() throws IOException {
        listen(Settings.defaults());
        try (Tap tap = new Tap(owner);
                RawPeer replayer = new RawPeer(owner)) {
            assertTrue(peer().request(tap.address(), "in the clear", PATIENT)
                    .await()
                    .succeeded());
            for (var crossed : List.of(tap.fromDialer, tap.fromListener)) {
                String text = crossed.toString(StandardCharsets.ISO_8859_1);
                assertTrue(text.contains("in the clear"));
                assertFalse(text.contains(SECRET.substring(0, 7)));
            }
            replayer.send(Arrays.copyOf(tap.fromDialer.toByteArray(), HELLO_BYTES + 32));
            replayer.read(HELLO_BYTES);
            assertArrayEquals(new byte[33], replayer.read(33));
            assertEquals(0, replayer.awaitHangUp());
        }
        assertUnharmed();
    }

    @Test
    void garbageClosesItsConnectionBeforeOrAfterTheHandshake() throws IOException {
        listen(Settings.defaults());
        SplittableRandom random = new SplittableRandom(1);
        for (int round = 0; round < 60; round++) {
            try (RawPeer raw = new RawPeer(owner)) {
                if (round % 3 > 0) {
                    raw.prove(SECRET);
                }
                if (round % 3 > 1) {
                    raw.link();
                }
                byte[] garbage = new byte[200];
                random.nextBytes(garbage);
                raw.send(garbage);
                assertTrue(raw.awaitHangUp() <= HELLO_BYTES);
            }
        }
        assertUnharmed();
    }

    @ParameterizedTest
    @ValueSource(ints = {Limits.FRAME_BYTES + 1, Integer.MAX_VALUE, -1})
    void anOversizedFrameIsRefusedByItsHeaderAlone(int length) throws IOException {
        listen(Settings.defaults());
        try (RawPeer raw = new RawPeer(owner).prove(SECRET)) {
            raw.link();
            raw.send(ByteBuffer.allocate(5)
                    .putInt(length)
                    .put(FrameType.REQUEST.code())
                    .array());
            assertEquals(0, raw.awaitHangUp());
        }
        assertUnharmed();
    }

    @Test
    void silentConnectionsHoldNobodyUp() throws IOException {
        listen(Settings.defaults());
        try (RawPeer _ = new RawPeer(owner);
                RawPeer _ = new RawPeer(owner).prove(SECRET)) {
            assertUnharmed();
        }
    }

    @Test
    void silentConnectionsAreDropped() throws IOException {
        listen(Settings.defaults().option("peer-timeout-millis", "300"));
        try (RawPeer mute = new RawPeer(owner)) {
            assertTrue(mute.awaitHangUp() <= HELLO_BYTES);
        }
    }

    @Test
    void aPeerThatAsksAndNeverReadsIsDroppedBeforeItsAnswersFillTheHeap() throws IOException {
        listen(Settings.defaults());
        ByteBuffer pings = ByteBuffer.allocate(13 * 10_000);
        while (pings.hasRemaining()) {
            pings.put(FieldWriter.encode(new LinkFrame.Ping(0)));
        }
        try (RawPeer raw = new RawPeer(owner).prove(SECRET)) {
            raw.link();
            assertThrows(IOException.class, () -> {
                for (int batch = 0; batch < 600; batch++) {
                    raw.send(pings.array());
                }
            });
        }
        assertUnharmed();
    }

    @Test
    void repliesThatAPeerDoesNotReadTurnToBusyAndItsLinkStays() throws IOException, InterruptedException {
        listen(Settings.defaults());
        BlockingQueue<CompletableFuture<byte[]>> asked = new LinkedBlockingQueue<>();
        byte[] large = new byte[Limits.MESSAGE_BYTES];
        long requests = 2 * Limits.QUEUED_BYTES_PER_PEER / large.length;
        try (Service _ = owner.serve("large", _ -> {
                    CompletableFuture<byte[]> reply = new CompletableFuture<>();
                    asked.add(reply);
                    return reply;
                });
                RawPeer raw = new RawPeer(owner).prove(SECRET)) {
            raw.link();
            for (int id = 1; id <= requests; id++) {
                raw.send(new RequestFrame.Ask(id, "large", new byte[0]));
            }
            List<CompletableFuture<byte[]>> replies = new ArrayList<>();
            while (replies.size() < requests) {
                replies.add(asked.take());
            }
            replies.forEach(reply -> reply.complete(large));

            Set<Reason> reasons = new HashSet<>();
            for (int id = 1; id <= requests; id++) {
                reasons.add(((RequestFrame.Reply) raw.expect(FrameType.REPLY))
                        .result()
                        .reason());
            }
            assertEquals(Set.of(Reason.NONE, Reason.BUSY), reasons);
        }
        assertUnharmed();
    }

    @Test
    void anotherProtocolVersionIsTurnedAwayAndNamed() throws IOException {
        listen(Settings.defaults());
        byte[] versionTwo = {'K', 'V', 'B', 'R', 0, 2};
        try (RawPeer raw = new RawPeer(owner)) {
            raw.send(versionTwo);
            assertEquals(HELLO_BYTES, raw.awaitHangUp());
        }
        try (ServerSocket future = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Request request = peer().request("localhost:" + future.getLocalPort(), "hello", PATIENT);
            try (Socket accepted = future.accept()) {
                accepted.getOutputStream().write(versionTwo);
                assertFailed(Reason.INCOMPATIBLE, "version 2, and this side version 1", request.await());
            }
        }
        assertUnharmed();
    }

    @Test
    void positionsOutsideTheGrantAreRefusedAndNoByteIsSent() throws IOException {
        listen(Settings.defaults());
        GrantTicket ticket = (GrantTicket) grant.ticket();
        try (RawPeer control = new RawPeer(owner).prove(SECRET);
                RawPeer express = new RawPeer(owner).prove(SECRET);
                RawPeer bulk = new RawPeer(owner).prove(SECRET)) {
            long token = control.link();
            control.send(
                    new TransferFrame.Open(1, ticket.incarnation(), ticket.grant(), TimeUnit.MINUTES.toNanos(3), ""));
            control.expect(FrameType.ADMITTED);
            control.send(new RouteFrame.Open(2, "plain", true, new byte[0]));
            control.expect(FrameType.ROUTE_ACCEPT);
            for (RawPeer lane : List.of(express, bulk)) {
                lane.send(new LinkFrame.Join(token, 2, lane.equals(bulk), new byte[0]));
                lane.expect(FrameType.JOINED);
                lane.send(new LinkFrame.Ping(7));
                lane.expect(FrameType.PONG);
            }
            Indices first = Indices.range(0, 1, 1, "");
            Indices beyond = Indices.of(new int[] {BLOCKS}, BLOCKS + 1, "");
            List<Frame> outside = List.of(
                    copy(3, 1, new Footprint(first, first, Stripes.WHOLE)),
                    copy(4, -1, new Footprint(first, first, Stripes.WHOLE)),
                    copy(5, 0, new Footprint(beyond, first, Stripes.WHOLE)),
                    copy(6, 0, new Footprint(Indices.range(1, BLOCKS + 1, BLOCKS + 1, ""), first, Stripes.WHOLE)),
                    copy(7, 0, new Footprint(first, Indices.range(1, 2, 2, ""), Stripes.WHOLE)),
                    copy(8, 0, new Footprint(first, first, Stripes.contiguous(BLOCK_BYTES - 1, 2))),
                    copy(9, 0, new Footprint(first, first, new Stripes(0, 1, BLOCK_BYTES, 2))));
            for (Frame frame : outside) {
                express.send(frame);
                var stop = (AttemptFrame.Stop) express.expect(FrameType.STOP);
                assertFailed(Reason.REFUSED, "does not lie within the grant", stop.cause());
            }
            express.send(copy(10, 0, new Footprint(first, first, Stripes.contiguous(BLOCK_BYTES - 2, 2))));
            assertEquals(10, express.expectBody(FrameType.DATA).getLong());
        }
        assertUnharmed();
    }

    private static Frame copy(long attempt, int part, Footprint positions) {
        return new TransferFrame.Copy(attempt, 1, 2, false, false, part, Positions.of(positions));
    }

    @Test
    void aPeerAtItsCapOnPinnedBlocksIsBusyUntilItLetsGo() throws IOException {
        listen(Settings.defaults().option("max-pinned-blocks-per-peer", Integer.toString(BLOCKS + 1)));
        Bridge greedy = peer();
        Transfer pinning = greedy.open(owner.grantRead(PATIENT, granted).ticket(), PATIENT);
        assertFailed(Reason.BUSY, "max-pinned-blocks-per-peer", read(greedy));
        assertUnharmed();
        assertTrue(pinning.finish().await().succeeded());
        assertEquals(Reason.NONE, read(greedy).reason());
    }

    @Test
    void aPathThatAlwaysBreaksIsTriedOnlyAsOftenAsTheSettingSays() throws IOException {
        AtomicInteger breaks = new AtomicInteger();
        listen(((Instrumented) Settings.defaults()).wrapTransports(_ -> new PlainPipes.Started(breaks)));
        Outcome outcome = read(start(Settings.defaults().secret(SECRET).option("max-retries", "2")));
        assertFailed(Reason.PATH_FAILED, "plain failed", outcome);
        assertEquals(3, breaks.get());
        assertTrue(grant.poll().isEmpty());
    }
}
