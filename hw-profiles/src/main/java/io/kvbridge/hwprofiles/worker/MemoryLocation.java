package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Gpu;
import io.kvbridge.conformance.Side;
import io.kvbridge.hwprofiles.profile.Suite;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Where memory lies: a profile's {@code host} or {@code cuda:0}, taken apart. */
record MemoryLocation(String kind, int index) {
    static MemoryLocation of(String text) {
        int colon = text.indexOf(':');
        return colon < 0
                ? new MemoryLocation(text, 0)
                : new MemoryLocation(text.substring(0, colon), Integer.parseInt(text.substring(colon + 1)));
    }

    boolean onHost() {
        return kind.equals(Suite.HOST);
    }

    /** Empty for host memory. The caller closes it. */
    Optional<Gpu> open() throws IOException {
        return onHost() ? Optional.empty() : Optional.of(Gpu.open(kind, index));
    }

    /** A conformance worker adds the model to its device, as in {@code cuda:0 (NVIDIA H200)}. */
    static String named(String described) {
        return described.split(" ", 2)[0];
    }

    /** A conformance worker here, with a suite's options. */
    Side side(Suite suite) {
        Side side = Side.gpu(kind, index);
        for (Map.Entry<String, String> option : suite.options().entrySet()) {
            side = side.option(option.getKey(), option.getValue());
        }
        return side;
    }
}
