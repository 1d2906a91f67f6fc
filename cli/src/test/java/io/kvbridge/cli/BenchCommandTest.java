package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.annotation.JsonCreator;
import io.kvbridge.Settings;
import io.kvbridge.cli.bench.BenchJob;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.peer.Job;
import io.kvbridge.cli.peer.MemoryBudget;
import io.kvbridge.cli.peer.RunningJob;
import io.kvbridge.cli.peer.Server;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class BenchCommandTest {
    private static final String SMALL =
            "bench --json --transport tcp --timeout 100 --pool-bytes 1MiB --seconds 0.2 --warmup-seconds 0.05 ";

    private static Server server(Class<? extends Job> job) {
        return new Server(
                Settings.defaults().listen("127.0.0.1:0"), Map.of(BenchJob.KIND, job), new MemoryBudget(1 << 30));
    }

    @ParameterizedTest
    @CsvSource({
        "read, 7, 4099, 1",
        "write, 7, 4099, 1",
        "read, 1, 4096, 256",
        "write, 16, 256, 3",
        "write, 1, 1048576, 1"
    })
    void everyBatchIsCountedAndVerified(String mode, int blocks, long blockBytes, int inFlight) {
        try (Server server = server(BenchJob.class)) {
            JsonNode result = Ran.command(
                            SMALL + "--mode",
                            mode,
                            "--blocks",
                            blocks,
                            "--block-bytes",
                            blockBytes,
                            "--in-flight",
                            inFlight,
                            "--peer",
                            server.address())
                    .json(0);
            Ran.assertHasReleasedFields("bench", result);
            assertTrue(result.get("verified").asBoolean());
            assertEquals("tcp", result.get("path").asString());
            assertEquals(
                    blocks * blockBytes / 1e3 / result.get("medianMicros").asDouble(),
                    result.get("gbPerSecond").asDouble(),
                    1e-9);
        }
    }

    /** A server whose pool holds, or expects, other bytes than the client's. */
    record OtherBytes(BenchJob job) implements Job {
        @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
        OtherBytes {}

        @Override
        public long memoryBytes() {
            return job.memoryBytes();
        }

        @Override
        public long heapBytes() {
            return job.heapBytes();
        }

        @Override
        public RunningJob start(LocalBridge node) {
            return new BenchJob(
                            job.placement(),
                            job.writes(),
                            job.blocks(),
                            job.blockBytes(),
                            job.poolBytes(),
                            job.seed() + 1)
                    .start(node);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"read", "write"})
    void aDestinationThatDiffersIsNotVerified(String mode) {
        try (Server server = server(OtherBytes.class)) {
            Ran ran = Ran.command(SMALL + "--blocks 4 --mode", mode, "--peer", server.address());
            assertFalse(ran.json(1).get("verified").asBoolean());
            ran.assertOneLine(1, "bytes of the destination are wrong");
        }
    }
}
