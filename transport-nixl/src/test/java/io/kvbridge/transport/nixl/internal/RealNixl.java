package io.kvbridge.transport.nixl.internal;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.bindings.NativeLibrary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** The NIXL that {@code KVBRIDGE_NIXL_LIBRARY} names. */
final class RealNixl {
    /** UCX's tcp transport on loopback: the only route here on which a frozen source stalls a read. */
    static final Map<String, String> OVER_TCP = Map.of(
            NixlOptions.ALLOW_TCP, "true", NixlOptions.BACKEND_PARAMETERS, "engine_config=TLS=tcp,NET_DEVICES=lo");

    static final Map<String, String> PLAIN_OVER_TCP = Map.of("UCX_TLS", "tcp", "UCX_NET_DEVICES", "lo");
    static final Map<String, String> PLAIN_OVER_SHARED_MEMORY =
            Map.of("UCX_TLS", "sm,self", "UCX_MM_ERROR_HANDLING", "y");

    private RealNixl() {}

    /** Skips the test unless the setting names a library. One that is named and does not load fails it. */
    static Path require() throws IOException {
        String named = NativeLibrary.chosenFile("nixl", "");
        assumeTrue(!named.isEmpty(), "NOT_RUN_HARDWARE: KVBRIDGE_NIXL_LIBRARY names no NIXL");
        NativeLibrary library = NixlLibrary.load(named);
        assumeTrue(!library.simulated(), "NOT_RUN_HARDWARE: KVBRIDGE_NIXL_LIBRARY names the double");
        return library.file();
    }
}
