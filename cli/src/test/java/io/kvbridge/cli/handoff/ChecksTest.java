package io.kvbridge.cli.handoff;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.annotation.JsonCreator;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.Job;
import io.kvbridge.cli.peer.MemoryBudget;
import io.kvbridge.cli.peer.PeerConnection;
import io.kvbridge.cli.peer.RunningJob;
import io.kvbridge.cli.peer.Server;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The three counts of a handoff must count: each test does the harm itself, on one side at a time. */
class ChecksTest {
    private static final String MODEL = """
            {"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 4, "dtype": "float16"}""";
    private static final Duration PATIENCE = Duration.ofSeconds(100);

    private static volatile Side served;
    private static volatile Runnable beforeGrant;

    private final Server server = new Server(
            Settings.defaults().listen("127.0.0.1:0"),
            Map.of(HandoffJob.KIND, Watched.class),
            new MemoryBudget(1 << 30));
    private final PeerConnection link =
            PeerConnection.to(new LocalBridge(Settings.defaults()), server.address(), PATIENCE, false);
    private HandoffRun run;

    /** The real job, with its side laid open. */
    record Watched(HandoffJob job) implements Job {
        @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
        Watched {}

        @Override
        public long memoryBytes() {
            return 0;
        }

        @Override
        public long heapBytes() {
            return 0;
        }

        @Override
        public RunningJob start(LocalBridge node) {
            served = new Side(node, new CachePlan(job), !job.writes());
            RunningJob real = new HandoffService(served);
            return new RunningJob() {
                @Override
                public Object answer(String verb, Body body) {
                    if (verb.equals(HandoffService.GRANT)) {
                        beforeGrant.run();
                    }
                    return real.answer(verb, body);
                }

                @Override
                public CompletionStage<?> retire() {
                    return real.retire();
                }
            };
        }
    }

    @AfterEach
    void close() {
        link.close();
        server.close();
    }

    /** Pools of two blocks, each 512 bytes in each of 4 planes on each of prefill's two ranks. */
    private void start(boolean writes) {
        beforeGrant = () -> {};
        HandoffJob job = new HandoffJob(
                Placement.HOST, writes, HandoffJob.pack(MODEL), "auto", 16, 2, 1, false, 8192, Optional.empty());
        run = new HandoffRun(link, new CachePlan(job), Placement.HOST, PATIENCE);
    }

    private Pool pool(boolean ofPeer) {
        return (ofPeer ? served : run.local()).pools().findFirst().orElseThrow().pool();
    }

    private void assertFinds(Tally expected, String step, Runnable harm) {
        HandoffRun.Report report = run.run(List.of(32, 32), null, progress -> {
            if (progress.startsWith(step)) {
                harm.run();
            }
        });
        Score.Result result = report.result();
        assertEquals(expected, new Tally(result.corruptBytes(), result.lateWrites(), result.blocksLeaked()));
        assertEquals(1, report.failure().orElseThrow().exitCode());
    }

    private static void flip(MemorySegment block, long offset) {
        block.set(ValueLayout.JAVA_BYTE, offset, (byte) ~block.get(ValueLayout.JAVA_BYTE, offset));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void oneWrongByteIsCounted(boolean writes) {
        start(writes);
        assertFinds(
                new Tally(1, 0, 0),
                "request 2",
                () -> beforeGrant = () -> flip(pool(!writes).block(3, 1), 511));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void swappedBlocksSwappedPlanesAndAStaleRequestAreCorrupt(boolean writes) {
        start(writes);
        Pool source = pool(!writes);
        MemorySegment stale = MemorySegment.ofArray(new byte[512]);
        List<Runnable> harms = List.of(
                () -> {
                    stale.copyFrom(source.block(0, 0));
                    source.block(0, 0).copyFrom(source.block(0, 1));
                },
                () -> source.block(0, 0).copyFrom(source.block(1, 0)),
                () -> source.block(0, 0).copyFrom(stale));
        long before = 0;
        for (Runnable harm : harms) {
            beforeGrant = harm;
            long after = run.run(List.of(32), null, _ -> {}).result().corruptBytes();
            // Two patterns differ in every word, but by chance not in every byte.
            assertTrue(after - before >= 512 / Long.BYTES && after - before <= 512, "found " + (after - before));
            before = after;
        }
    }

    @ParameterizedTest
    @CsvSource({
        "false, false, request 2",
        "false, true, request 2",
        "true, false, request 2",
        "true, true, request 2",
        "false, false, checking",
        "true, true, checking",
    })
    void aWriteToABlockThatCameBackIsLate(boolean writes, boolean ofPeer, String step) {
        start(writes);
        assertFinds(new Tally(0, 1, 0), step, () -> flip(pool(ofPeer).block(2, 1), 77));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBlockThatIsStillHeldHasLeaked(boolean ofPeer) {
        start(false);
        assertFinds(new Tally(0, 0, 1), "checking", () -> pool(ofPeer).claim(1));
    }

    @Test
    void aDestinationShowsWhetherItIsPartlyFilled() {
        start(false);
        Side decode = run.local();
        decode.stage(new Chunk(1, 32, false));
        assertEquals(new Landed(0, 4), decode.landed());
        for (int plane = 0; plane < 4; plane++) {
            flip(pool(false).block(plane, 0), 0);
            flip(pool(false).block(plane, 1), 0);
            assertEquals(plane < 3, decode.landed().partly());
        }
        assertFalse(decode.conclude(Duration.ZERO).succeeded());
        assertEquals(Tally.CLEAN, decode.audit());
    }
}
