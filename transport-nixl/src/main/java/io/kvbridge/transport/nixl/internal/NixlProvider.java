package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.NativeLibrary;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** The path {@code nixl}. */
public final class NixlProvider implements TransportProvider {
    static final String PATH = "nixl";

    @Override
    public String path() {
        return PATH;
    }

    @Override
    public Set<String> optionNames() {
        return NixlOptions.NAMES;
    }

    @Override
    public int rank(CopyTraits copy) {
        return 30;
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        NixlOptions parsed = NixlOptions.parse(options);
        NativeLibrary library = NixlLibrary.load(parsed.library());
        return new NixlPuller(library, Backend.choose(parsed, Libc.getenv("UCX_TLS")), parsed);
    }
}
