package io.kvbridge.transport.nixl.internal;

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
    void resume(PlainProcess source) {
        source.wake();
    }
}
