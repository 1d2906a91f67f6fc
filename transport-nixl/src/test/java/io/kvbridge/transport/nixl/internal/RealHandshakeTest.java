package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A source that connects back to a reader keeps its shared memory, and can crash if the reader has left by then. */
@Timeout(120)
class RealHandshakeTest {
    private static final String SOURCE = "source";

    @Test
    void aSourceDoesNotConnectBackToItsReader() throws IOException {
        assertEquals(0, segmentsLeftAtTheSource(Map.of()));
    }

    @Test
    void withTheDefaultOfUcxItDoes() throws IOException {
        assertTrue(segmentsLeftAtTheSource(
                        Map.of(NixlOptions.BACKEND_PARAMETERS, "engine_config=RESOLVE_REMOTE_EP_ID=auto"))
                > 0);
    }

    private static long segmentsLeftAtTheSource(Map<String, String> options) throws IOException {
        Map<String, String> sharedMemoryOnly = Map.of("UCX_TLS", "sysv,cma,self", "UCX_MM_ERROR_HANDLING", "y");
        try (PlainProcess source = new PlainProcess(RealNixl.require(), SOURCE, sharedMemoryOnly)) {
            // The source makes some segments of its own on first use.
            long afterOneReader = segmentsAfterAReader(source, options);
            return segmentsAfterAReader(source, options) - afterOneReader;
        }
    }

    private static long segmentsAfterAReader(PlainProcess source, Map<String, String> options) throws IOException {
        try (Agent reader = Agent.create("reader", Backend.choose(NixlOptions.parse(options), null), true)) {
            reader.load(SOURCE, source.metadata());
            // This arrives after any request to connect back.
            Notifications.send(reader, SOURCE, new byte[] {'x'});
            assertEquals("reader x", source.ask("receive"));
        }
        return Files.readAllLines(Path.of("/proc/" + source.child().process().pid() + "/maps")).stream()
                .filter(mapping -> mapping.contains("/SYSV"))
                .count();
    }
}
