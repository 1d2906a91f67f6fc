package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.nio.file.Path;

class SimulatedFactsTest extends NixlFacts {
    @Override
    Path library() throws IOException {
        return NixlDouble.install();
    }

    @Override
    void stall(PlainProcess source) {
        NixlDouble.Knob.STALL.set(1);
    }

    @Override
    void resume(PlainProcess source) {
        NixlDouble.Knob.STALL.set(0);
    }
}
