package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.ProcessIdentity;
import java.io.IOException;

/** What both local paths need of this machine and of a peer. */
final class Host {
    private Host() {}

    /** Checks, before anything native is touched, that the local paths can work here. */
    static ProcessIdentity identity() throws UnavailableException {
        String system = System.getProperty("os.name");
        if (!"Linux".equals(system)) {
            throw new UnavailableException(
                    "the local paths need Linux, and this is " + system + "; TCP serves instead");
        }
        Module module = Host.class.getModule();
        if (!module.isNativeAccessEnabled()) {
            throw new UnavailableException(
                    "the local paths make native calls; start the JVM with --enable-native-access="
                            + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
        try {
            return ProcessIdentity.current();
        } catch (IOException e) {
            throw new UnavailableException("the local paths need /proc, which cannot be read: " + e.getMessage());
        }
    }

    /** The pid of a peer whose processes this one can name. */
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
