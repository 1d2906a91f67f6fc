package io.kvbridge.transport.local;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.bindings.Numa;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The core's option {@code numa-node}, which needs the native access that this module's tests have. */
class NumaNodeTest {
    @Test
    void aPoolsPagesPreferTheNode() throws IOException {
        assumeTrue(Numa.nodeOf(Arena.global().allocate(8).address()) >= 0, "no NUMA calls here");
        try (Bridge bridge = Bridge.start(Settings.defaults().option("numa-node", "0"))) {
            long before = mappingsThatPreferNodeZero();
            var _ = bridge.allocate(1, 4096, 4);
            assertEquals(before + 1, mappingsThatPreferNodeZero());
        }
    }

    @Test
    void aNodeThatIsNotThereIsNamed() throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults().option("numa-node", "1023"))) {
            String message = assertThrows(UncheckedIOException.class, () -> bridge.allocate(1, 4096, 4))
                    .getMessage();
            assertTrue(message.contains("numa-node=1023"), message);
        }
    }

    private static long mappingsThatPreferNodeZero() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/numa_maps")).stream()
                .filter(line -> (line + " ").contains(" prefer:0 "))
                .count();
    }
}
