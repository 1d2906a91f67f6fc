package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import io.kvbridge.transport.nixl.internal.PullerRig.Side;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the puller does alike on the real library and on its double. */
@Timeout(120)
abstract class Pulling {
    PullerRig rig;
    Puller.Session session;
    Side from;
    Side to;

    abstract Path library() throws IOException;

    @BeforeEach
    void connect() throws IOException {
        library();
        rig = new PullerRig(
                Map.of(NixlOptions.READERS, "1", NixlOptions.WINDOW_BYTES, "5000", NixlOptions.SPARE_AGENT, "false"));
        session = rig.connect(rig.source);
        from = rig.filled(rig.source);
        to = rig.empty(rig.host);
    }

    @AfterEach
    void close() {
        if (rig != null) {
            rig.close();
        }
    }

    @Test
    void everyShapeArrivesAcrossWindowsWithAndWithoutPreparedLists() throws Exception {
        rig.assertPullsRepeatedly(session, from, to);
        for (long offset : List.of(0L, 1L, 96L, 12_288L, PullerRig.BYTES - 1L)) {
            PullerRig.assertPulls(session, from, from.blocks(rig.shuffled(), null), to, to.whole(), offset);
            PullerRig.assertPulls(session, from, from.whole(), to, to.whole(), offset);
        }
        Runs heads = from.blocks(rig.shuffled(), new Runs.Pattern(8, 16, 32, 3));
        PullerRig.assertPulls(session, from, heads, to, to.blocks(rig.shuffled(), new Runs.Pattern(48, 48, 48, 1)), 0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aNewPoolAtAnOldOnesAddressesIsReadUnderItsOwnKey(boolean told) throws Exception {
        rig.assertPullsRepeatedly(session, from, to);
        from.registration().close();
        if (told) {
            session.forget(from.registration().key());
        }
        rig.assertPullsRepeatedly(session, rig.register(rig.source, rig.host, from.bytes()), to);
    }

    @Test
    void aPoolWithinTheSpanOfAnotherIsRefused() {
        String reason = assertThrows(UnavailableException.class, () -> rig.register(rig.source, rig.host, from.bytes()))
                .getMessage();
        assertTrue(reason.contains("interleave"), reason);
    }

    @Test
    void aNewDestinationAtAnOldOnesAddressesGetsItsOwnLists() throws Exception {
        rig.assertPullsRepeatedly(session, from, to);
        to.registration().close();
        rig.assertPullsRepeatedly(session, from, rig.register(rig.destination, rig.host, to.bytes()));
    }

    @Test
    void aSessionOutlivesTheReloadThatAnotherOnesCloseCauses() throws Exception {
        Puller.Session other = rig.connect(rig.source);
        rig.assertPullsRepeatedly(other, from, to);
        other.close(() -> {});
        rig.assertPullsRepeatedly(session, from, to);
        assertFalse(PullerRig.pull(other, from, to).succeeded());
    }

    @Test
    void manyPullsFromTwoPoolsAllArrive() throws Exception {
        List<Side> sources = List.of(from, rig.filled(rig.source));
        List<Side> destinations = new ArrayList<>();
        List<PullerRig.Heard> pulls = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            destinations.add(rig.empty(rig.host));
            pulls.add(PullerRig.pull(session, sources.get(i % 2), destinations.get(i)));
            session.forget(sources.get(i / 7 % 2).registration().key());
        }
        for (int i = 0; i < 40; i++) {
            assertTrue(pulls.get(i).succeeded());
            assertArrayEquals(sources.get(i % 2).content(), destinations.get(i).content());
        }
    }

    @Test
    void aKeyThatIsCutShortFailsItsPullAndNoLaterOne() throws Exception {
        byte[] key = from.registration().key();
        for (int length : List.of(0, 30, key.length - 10)) {
            PullerRig.Heard heard = new PullerRig.Heard();
            RunPairs pairs = new RunPairs(from.whole().cursor(0), to.whole().cursor(0), PullerRig.BYTES);
            session.pull(pairs, Arrays.copyOf(key, length), to.registration(), heard);
            assertFalse(heard.succeeded());
        }
        rig.assertPullsRepeatedly(session, from, to);
    }

    @Test
    void anIdleReaderSleepsUntilItIsWoken() throws Exception {
        rig.assertPullsRepeatedly(session, from, to);
        Thread reader = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("kvbridge-nixl-0"))
                .findAny()
                .orElseThrow();
        Eventually.holds(() -> reader.getState() == Thread.State.WAITING);
        rig.close();
        reader.join();
        assertFalse(PullerRig.pull(session, from, to).succeeded());
    }

    @Test
    void anUnknownBackendIsAReasonWithItsFix() {
        String reason = assertThrows(
                        UnavailableException.class, () -> new NixlProvider().start(Map.of(NixlOptions.BACKEND, "NONE")))
                .getMessage();
        assertTrue(reason.contains("libplugin_NONE.so"), reason);
    }
}
