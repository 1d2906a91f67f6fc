package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.Preload;
import io.kvbridge.spi.ProcessIdentity;
import java.io.IOException;
import java.lang.foreign.Linker;
import java.util.Map;

/** What the local paths need of this machine and of a peer. */
final class SameHost {
    static final String THREADS = "local.threads";

    private SameHost() {}

    /** How many threads a puller reads with. */
    static int threads(Map<String, String> options) throws UnavailableException {
        String threads = options.getOrDefault(
                THREADS, Integer.toString(Math.min(4, Runtime.getRuntime().availableProcessors())));
        if (!threads.matches("[1-9][0-9]?")) {
            throw new UnavailableException("the option " + THREADS + " must be from 1 to 99, but is '" + threads + "'");
        }
        return Integer.parseInt(threads);
    }

    /** Checks, before anything native is touched, that the local paths can work here. */
    static ProcessIdentity identity() throws IOException {
        String system = System.getProperty("os.name");
        if (!"Linux".equals(system)) {
            throw new UnavailableException(
                    "the local paths need Linux, and this is " + system + "; TCP serves instead");
        }
        Module module = SameHost.class.getModule();
        if (!module.isNativeAccessEnabled()) {
            throw new UnavailableException(
                    "the local paths make native calls; start the JVM with --enable-native-access="
                            + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
        ProcessIdentity identity = ProcessIdentity.current();
        Preload.from(RingProvider.class, CmaProvider.class, SharedPoolProvider.class);
        Libc.linkWith((descriptor, options) -> Linker.nativeLinker().downcallHandle(descriptor, options));
        return identity;
    }

    /** The peer's process id, if the peer is on this host and in this PID namespace. */
    static long pidOf(ProcessIdentity own, byte[] peerIdentity) throws UnavailableException {
        ProcessIdentity peer = ProcessIdentity.decode(peerIdentity);
        if (!peer.host().equals(own.host())) {
            throw new UnavailableException("the peer is on another host");
        }
        if (!peer.pidNamespace().equals(own.pidNamespace())) {
            throw new UnavailableException("the peer is in another PID namespace; let the two containers share one");
        }
        return peer.pid();
    }
}
