package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.ConflictException;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.transport.nixl.NixlAgent;
import io.kvbridge.transport.nixl.NixlBlocks;
import io.kvbridge.transport.nixl.NixlNotification;
import io.kvbridge.transport.nixl.NixlPeer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The public API against an agent in another process that has no kvbridge code. */
@Timeout(120)
abstract class PlainPeers {
    static final int PLANES = 2;
    static final int BLOCK_BYTES = 4096;
    static final int BLOCKS = 64;
    static final int PEER_PLANE_BYTES = PlainProcess.BYTES / PLANES;

    PlainProcess process;
    Bridge bridge;
    Pool pool;
    NixlAgent agent;
    NixlPeer peer;

    abstract Path library() throws IOException;

    /** Keeps reads from making headway. */
    abstract void stall() throws IOException;

    abstract void resume() throws IOException;

    Map<String, String> options() {
        return RealNixl.OVER_TCP;
    }

    Map<String, String> peerEnvironment() {
        return RealNixl.PLAIN_OVER_TCP;
    }

    PlainProcess startPeer(String name, Map<String, String> environment) throws IOException {
        return new PlainProcess(library(), name, environment);
    }

    @BeforeEach
    void connect() throws IOException {
        start(options(), peerEnvironment());
    }

    void start(Map<String, String> options, Map<String, String> peerEnvironment) throws IOException {
        process = startPeer("prefill", peerEnvironment);
        Settings settings = Settings.defaults().option(NixlOptions.READERS, "1");
        for (Map.Entry<String, String> option : options.entrySet()) {
            settings = settings.option(option.getKey(), option.getValue());
        }
        bridge = Bridge.start(settings);
        pool = bridge.allocate(PLANES, BLOCK_BYTES, BLOCKS);
        agent = NixlAgent.start(bridge, "decode");
        peer = agent.connect(process.metadata());
    }

    @AfterEach
    void close() {
        if (bridge != null) {
            bridge.close();
            process.close();
            assertTrue(bridge.healthy());
        }
    }

    @Test
    void blocksArriveAndNotificationsGoBothWays() throws Exception {
        assertReads(process, 0);
        assertTradesNotifications();
    }

    void assertTradesNotifications() throws Exception {
        assertEquals("decode", process.ask("load " + HexFormat.of().formatHex(agent.metadata())));
        assertEquals(Optional.empty(), agent.receive(Duration.ZERO));
        for (String text : List.of("first", "x".repeat(64 << 10), "déjà vu")) {
            peer.send(text.getBytes(UTF_8));
            assertEquals("decode " + text, process.ask("receive"));
            process.ask("send decode " + text);
            NixlNotification reply = agent.receive(Duration.ofDays(365_000)).orElseThrow();
            assertEquals("prefill", reply.sender());
            assertEquals(text, new String(reply.message(), UTF_8));
        }
    }

    @Test
    void rangesFillAViewInOrder() {
        try (Lease slot = pool.claim(5)) {
            long[] addresses = {process.address() + 1000, 0, process.address() + 7};
            NixlBlocks ranges = NixlBlocks.ofRanges(addresses, new long[] {100, 0, BLOCK_BYTES - 100});
            assertTrue(peer.read(ranges, slot.view().planes(1)).await().succeeded());
            assertArrayEquals(
                    PlainProcess.expected(0, 1000, 100),
                    pool.block(1, 5).asSlice(0, 100).toArray(JAVA_BYTE));
            assertArrayEquals(
                    PlainProcess.expected(0, 7, BLOCK_BYTES - 100),
                    pool.block(1, 5).asSlice(100).toArray(JAVA_BYTE));
            assertTrue(peer.read(blocks(process), slot.view().blocks()).await().succeeded());
        }
    }

    @Test
    void memoryThatThePeerHasNotRegisteredIsAFailedOutcome() {
        try (Lease slot = pool.claim(0)) {
            for (NixlBlocks missing : List.of(
                    blocks(process, PEER_PLANE_BYTES / BLOCK_BYTES),
                    blocks(process, 0).onGpu(0))) {
                Outcome outcome = peer.read(missing, slot.view()).await();
                assertEquals(Reason.PATH_FAILED, outcome.reason());
                assertTrue(outcome.detail().contains("registered memory"), outcome.detail());
            }
        }
        assertReads(process, 0);
    }

    @Test
    void aBlockThatCannotBeReadFailsTheReadThoughNixlReportsSuccess() throws IOException {
        close();
        start(Map.of(), RealNixl.PLAIN_OVER_SHARED_MEMORY);
        assertReads(process, 0);
        process.ask("hide " + 20 * BLOCK_BYTES);
        try (Lease slots = pool.claim(0, 2, 4)) {
            assertEquals(
                    Reason.PATH_FAILED,
                    peer.read(blocks(process, 10, 20, 30), slots.view()).await().reason());
        }
        assertReads(process, 0);
    }

    @Test
    void misuseThrows() {
        try (Lease slots = pool.claim(0, 1)) {
            assertThrows(IllegalArgumentException.class, () -> peer.read(blocks(process, 0), slots.view()));
            assertThrows(
                    IllegalArgumentException.class,
                    () -> peer.read(blocks(process, 0), slots.view().planes(0)));
        }
        assertThrows(IllegalArgumentException.class, () -> peer.send(new byte[(64 << 10) + 1]));
        assertThrows(IllegalArgumentException.class, () -> NixlAgent.start(bridge, "a\0b"));
        assertThrows(IllegalArgumentException.class, () -> blocks(process, -1));
        assertThrows(IllegalArgumentException.class, () -> NixlBlocks.of(new long[] {-8}, 16, 16, 0));
        assertThrows(IllegalArgumentException.class, () -> NixlBlocks.of(new long[] {0}, 16, Long.MAX_VALUE, 2));
        assertThrows(IllegalArgumentException.class, () -> NixlBlocks.ofRanges(new long[2], new long[1]));
    }

    @Test
    void badMetadataIsRefusedAndRuinsNothing() throws IOException {
        byte[] whole = process.metadata();
        for (byte[] bad : List.of(
                new byte[0],
                "{\"engine\": 1}".getBytes(UTF_8),
                Arrays.copyOf(whole, whole.length - 10),
                agent.metadata())) {
            assertThrows(IOException.class, () -> agent.connect(bad));
        }
        peer = agent.connect(whole);
        assertReads(process, 0);
    }

    @Test
    void aRestartedPeerReplacesItsOldIncarnation() throws IOException {
        assertReads(process, 0);
        stall();
        NixlPeer old = peer;
        try (Lease slot = pool.claim(0);
                PlainProcess restarted = startPeer("prefill", peerEnvironment())) {
            Operation stalled = old.read(blocks(process, 0), slot.view());
            assertThrows(ConflictException.class, () -> peer.read(blocks(process, 1), slot.view()));
            restarted.ask("fill 9");
            peer = agent.connect(restarted.metadata());
            assertFalse(stalled.await().succeeded());
            resume();
            assertFalse(old.read(blocks(process, 0), slot.view()).await().succeeded());
            assertThrows(IOException.class, () -> old.send(new byte[1]));
            old.close();
            assertReads(restarted, 9);
            peer.send("hello".getBytes(UTF_8));
            assertEquals("decode hello", restarted.ask("receive"));
        }
    }

    @Test
    void aReadThatTimesOutHoldsItsBlocksUntilNothingCanWriteToThem() throws Exception {
        assertReads(process, 0);
        stall();
        Lease slot = pool.claim(0);
        Operation read = peer.read(blocks(process, 0), Options.within(Duration.ofMillis(300)), slot.view());
        slot.close();
        slot.released().toCompletableFuture().get();
        assertEquals(Reason.TIMED_OUT, read.await().reason());

        pool.block(0, 0).fill((byte) 0);
        resume();
        try (PlainProcess other = startPeer("other", peerEnvironment())) {
            peer = agent.connect(other.metadata());
            assertReads(other, 0);
        }
        assertArrayEquals(new byte[BLOCK_BYTES], pool.block(0, 0).toArray(JAVA_BYTE));
    }

    @Test
    void aPeerThatDiesFailsTheRead() {
        assertReads(process, 0);
        process.close();
        try (Lease slot = pool.claim(0)) {
            assertEquals(
                    Reason.PATH_FAILED,
                    peer.read(blocks(process, 0), slot.view()).await().reason());
        }
    }

    @Test
    void theAgentClosesWithItsBridge() {
        bridge.close();
        assertThrows(IOException.class, () -> agent.receive(Duration.ofDays(1)));
        assertThrows(IOException.class, () -> agent.connect(process.metadata()));
        assertThrows(IOException.class, () -> peer.send(new byte[1]));
        agent.close();
    }

    static NixlBlocks blocks(PlainProcess owner, int... ids) {
        return NixlBlocks.of(
                new long[] {owner.address(), owner.address() + PEER_PLANE_BYTES}, BLOCK_BYTES, BLOCK_BYTES, ids);
    }

    void assertReads(PlainProcess owner, int seed) {
        int[] from = {300, 301, 2, 511};
        int[] to = {9, 10, 63, 1};
        try (Lease slots = pool.claim(to)) {
            Outcome outcome = peer.read(blocks(owner, from), slots.view()).await();
            assertTrue(outcome.succeeded(), outcome.detail());
            assertTrue(outcome.path().startsWith("nixl"), outcome.path());
            assertEquals(slots.view().totalBytes(), outcome.bytes());
            for (int plane = 0; plane < PLANES; plane++) {
                for (int i = 0; i < from.length; i++) {
                    long offset = (long) plane * PEER_PLANE_BYTES + (long) from[i] * BLOCK_BYTES;
                    assertArrayEquals(
                            PlainProcess.expected(seed, offset, BLOCK_BYTES),
                            pool.block(plane, to[i]).toArray(JAVA_BYTE));
                }
            }
        }
    }
}
