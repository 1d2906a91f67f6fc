package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** On the double. */
class AgentTest {
    @Test
    void anAgentThatHasJustLoadedAPeerStaysForItsHandshake() throws IOException {
        NixlDouble.install();
        Backend backend = Backend.choose(NixlOptions.parse(Map.of()), null);
        try (Agent source = Agent.create("source", backend, true)) {
            long startNanos;
            try (Agent reader = Agent.create("reader", backend, false)) {
                byte[] address = source.address();
                startNanos = System.nanoTime();
                reader.load("source", address);
            }
            assertTrue(System.nanoTime() - startNanos >= Agent.HANDSHAKE_NANOS);
        }
    }
}
