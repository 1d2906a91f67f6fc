package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Path;

class RealFactsTest extends NixlFacts {
    @Override
    Path library() throws IOException {
        return RealNixl.require();
    }

    @Override
    void stall(PlainProcess source) throws IOException {
        source.child().freeze();
    }

    @Override
    void resume(PlainProcess source) throws IOException {
        try {
            source.child().thaw();
        } catch (IOException e) {
            // Over tcp, a source whose reader has left may abort as it wakes, before the thaw has returned.
            assertNotEquals(0, source.child().process().onExit().join().exitValue());
        }
    }
}
