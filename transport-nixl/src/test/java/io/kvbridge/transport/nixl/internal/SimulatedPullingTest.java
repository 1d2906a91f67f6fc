package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.transport.nixl.internal.NixlDouble.Counter;
import io.kvbridge.transport.nixl.internal.NixlDouble.Knob;
import io.kvbridge.transport.nixl.internal.PullerRig.Heard;
import io.kvbridge.transport.nixl.internal.PullerRig.Side;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Adds the faults that only the double can be told to have. */
class SimulatedPullingTest extends Pulling {
    @Override
    Path library() throws IOException {
        return NixlDouble.install();
    }

    @Override
    @AfterEach
    void close() {
        if (rig != null) {
            NixlDouble.resetKnobs();
            rig.close();
            NixlDouble.assertNothingLeft();
            assertEquals(0, Counter.TCP_AGENTS_MADE.get());
        }
    }

    @Test
    void aPlaneIsPreparedOnlyOnceItsReadsHavePaidForIt() throws Exception {
        long before = Counter.PREPARED_POSTS.get();
        PullerRig.assertPulls(
                session,
                from,
                from.blocks(Arrays.copyOf(rig.shuffled(), 40), null),
                to,
                to.blocks(Arrays.copyOf(rig.shuffled(), 40), null),
                0);
        assertEquals(0, Counter.LISTS.get());
        rig.assertPullsRepeatedly(session, from, to);
        assertTrue(Counter.PREPARED_POSTS.get() > before);
        assertEquals(2 * PullerRig.PLANES, Counter.LISTS.get());

        session.close(() -> {});
        Eventually.holds(() -> Counter.LISTS.get() == PullerRig.PLANES);
    }

    @Test
    void aReadOfManyWindowsEndsInOneCheckThatIsTooLongToNeedTheSourcesCpu() throws Exception {
        long posts = Counter.POSTS.get();
        long tiny = Counter.TINY_READS.get();
        int[] backwards = IntStream.range(0, PullerRig.BLOCKS)
                .map(i -> PullerRig.BLOCKS - 1 - i)
                .toArray();
        PullerRig.assertPulls(session, from, from.blocks(backwards, null), to, to.whole(), 0);
        assertEquals(Math.ceilDiv(PullerRig.BYTES, 5000) + 1, Counter.POSTS.get() - posts);
        assertEquals(tiny, Counter.TINY_READS.get());
    }

    @Test
    void theKeyOfARetiredPoolOpensNothing() throws Exception {
        assertTrue(PullerRig.pull(session, from, to).succeeded());
        from.registration().close();
        assertFalse(PullerRig.pull(session, from, to).succeeded());
    }

    @Test
    void theReadsAfterAForcedOneFindAnAgentThatHasTheirDestinationRegistered() throws Exception {
        close();
        rig = new PullerRig(Map.of(NixlOptions.READERS, "1", NixlOptions.WINDOW_BYTES, "5000"));
        session = rig.connect(rig.source);
        from = rig.filled(rig.source);
        to = rig.empty(rig.host);
        assertTrue(PullerRig.pull(session, from, to).succeeded());
        // Each of the two serving agents has one region, and so have the reading agent and the spare.
        Eventually.holds(() -> Counter.REGIONS.get() == 4);
        Heard forced = stalledPull(session, from, to);
        Knob.FAIL_REGISTRATIONS.set(1);
        session.close(() -> {});
        assertFalse(forced.succeeded());
        Knob.STALL.set(0);
        assertTrue(PullerRig.pull(rig.connect(rig.source), from, to).succeeded());
    }

    @Test
    void anAgentThatHasUnloadedManyPeersIsReplacedSoThatTheirQueuePairsAreFreed() throws Exception {
        assertTrue(PullerRig.pull(session, from, to).succeeded());
        long agents = Counter.AGENTS_MADE.get();
        for (int i = 0; i < ReadScheduler.UNLOADS_PER_AGENT + 1; i++) {
            session.close(() -> {});
            session = rig.connect(rig.source);
            assertTrue(PullerRig.pull(session, from, to).succeeded());
        }
        Eventually.holds(() -> PullerRig.pull(session, from, to).succeeded() && Counter.AGENTS_MADE.get() > agents);
    }

    @Test
    void aCancelledPullIsHeldUntilItsWindowsHaveDrained() throws Exception {
        long agents = Counter.AGENTS_MADE.get();
        Heard heard = stalledPull(session, from, to);
        heard.cancel.run();
        heard.failure.get();
        awaitTheReader();
        assertFalse(heard.proof.isDone());

        Knob.STALL.set(0);
        assertFalse(heard.succeeded());
        assertEquals(agents, Counter.AGENTS_MADE.get());
        assertFalse(Arrays.equals(from.content(), to.content()), "it went on posting");
    }

    @Test
    void aForcedPullWritesNothingLateAndThoseThatSharedItsAgentStillArrive() throws Exception {
        try (Puller otherSource = (Puller) new NixlProvider().start(Map.of())) {
            Side otherFrom = rig.filled(otherSource);
            Side otherTo = rig.empty(rig.host);
            Heard innocent = stalledPull(rig.connect(otherSource), otherFrom, otherTo);
            Heard forced = stalledPull(session, from, to);
            session.close(() -> {});
            assertFalse(forced.succeeded());

            Knob.STALL.set(0);
            assertTrue(innocent.succeeded());
            assertArrayEquals(otherFrom.content(), otherTo.content());
            assertNoLateWrite();
        }
    }

    @Test
    void metadataChangesOnlyOnceNoReadFromThatPeerIsInFlight() throws Exception {
        Side successor = rig.filled(rig.source);
        Heard first = stalledPull(session, from, to);
        session.forget(from.registration().key());
        Heard second = PullerRig.pull(session, successor, rig.empty(rig.host));
        awaitTheReader();
        Knob.STALL.set(0);
        assertTrue(first.succeeded());
        assertTrue(second.succeeded());
    }

    @Test
    void anErrorIsNoProof() throws Exception {
        Knob.STALL.set(1);
        Knob.FAIL_POSTS.set(1);
        assertFalse(PullerRig.pull(session, from, to).succeeded());
        Knob.STALL.set(0);
        assertNoLateWrite();
    }

    @Test
    void whenALaterWindowCannotBeMadeTheEarlierOneIsDrainedFirst() throws Exception {
        int[] ids = IntStream.range(0, PullerRig.BLOCKS)
                .map(i -> i < 60 ? 2 * i : 1 << 20)
                .toArray();
        Knob.STALL.set(1);
        Heard heard = PullerRig.pull(
                session,
                from,
                to,
                new RunPairs(from.blocks(ids, null).cursor(0), to.whole().cursor(0), PullerRig.BYTES));
        assertTrue(heard.failure.get().contains("registered memory"));
        awaitTheReader();
        assertFalse(heard.proof.isDone());
        Knob.STALL.set(0);
        assertFalse(heard.succeeded());
    }

    @Test
    void aBlockedPostHoldsUpNoCallerAndIsNoProof() throws Exception {
        Knob.BLOCK_POSTS.set(1);
        long posts = Counter.POSTS.get();
        Heard heard = PullerRig.pull(session, from, to);
        Eventually.holds(() -> Counter.POSTS.get() > posts);
        heard.cancel.run();
        session.close(() -> {});
        rig.empty(rig.host);
        assertFalse(heard.proof.isDone());
        Knob.BLOCK_POSTS.set(0);
        assertFalse(heard.succeeded());
    }

    @Test
    void gpuMemoryIsProvenOnlyOnceTheDeviceIsSynchronizedAfterTheAgentIsGone() throws Exception {
        StandInDevice gpu = new StandInDevice("cuda");
        Heard innocent = stalledPull(rig.connect(rig.source), from, rig.empty(gpu));
        Heard forced = stalledPull(session, from, rig.empty(gpu));
        session.close(() -> {});
        Completion first = gpu.synchronizations.take();
        assertFalse(forced.proof.isDone());
        first.stopped();
        assertFalse(forced.succeeded());

        Knob.STALL.set(0);
        Completion second = gpu.synchronizations.take();
        assertFalse(innocent.proof.isDone());
        second.stopped();
        assertTrue(innocent.succeeded());
    }

    @Test
    void closingThePullerStopsItsPulls() throws Exception {
        Heard heard = stalledPull(session, from, to);
        rig.destination.close();
        assertFalse(heard.succeeded());
        assertEquals(1, Counter.AGENTS.get());
    }

    /** Returns once the reader has acted on all that it was asked before. */
    private void awaitTheReader() throws IOException {
        rig.connect(rig.destination);
    }

    /** The double moves an agent's requests in order, so an abandoned one would land before a new one. */
    private void assertNoLateWrite() throws Exception {
        assertTrue(PullerRig.pull(rig.connect(rig.source), from, rig.empty(rig.host))
                .succeeded());
        assertArrayEquals(new byte[PullerRig.BYTES], to.content());
    }

    static Heard stalledPull(Puller.Session session, Side from, Side to) throws Exception {
        Knob.STALL.set(1);
        long posts = Counter.POSTS.get();
        Heard heard = PullerRig.pull(session, from, to);
        Eventually.holds(() -> Counter.POSTS.get() == posts + 2);
        return heard;
    }
}
