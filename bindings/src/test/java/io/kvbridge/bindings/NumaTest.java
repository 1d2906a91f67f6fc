package io.kvbridge.bindings;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class NumaTest {
    private static final Path PAGES = Path.of("/proc/thread-self/numa_maps");

    @Test
    void aThreadPrefersANodeUntilItIsResetAndKeepsAPolicyThatItHad() throws IOException {
        assumeTrue(Files.exists(PAGES) && Numa.nodeOf(Arena.global().allocate(8).address()) >= 0, "no NUMA calls here");
        assertFalse(Numa.prefer(-1));
        assertTrue(Numa.prefer(0));
        try {
            assertTrue(Files.readString(PAGES).contains(" prefer:0 "));
            assertFalse(Numa.prefer(0));
        } finally {
            Numa.resetPolicy();
        }
        assertFalse(Files.readString(PAGES).contains(" prefer:0 "));
    }
}
