package io.kvbridge;

import io.kvbridge.internal.value.SettingsImpl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;

/** How a bridge starts. Immutable: each method returns a changed copy. */
public interface Settings {
    /** A bridge that does not listen, has no secret, and may use every path that is installed. */
    static Settings defaults() {
        return SettingsImpl.DEFAULTS;
    }

    /**
     * Listens on {@code HOST:PORT} or {@code [IPV6]:PORT}; port 0 picks one. A bridge must listen to grant. Beyond
     * loopback it needs a {@link #secret} or {@link #withoutSecret}.
     *
     * <p>Up to eight addresses may be given, with commas between them. Tickets carry the first. A peer that has
     * connected learns the others, stripes large copies over all that work, and goes on if one is cut.
     */
    Settings listen(String address);

    /**
     * The address to put in tickets, where peers cannot dial the bound one; or several, as for {@link #listen}. Port 0
     * stands for the bound port.
     */
    Settings advertise(String address);

    /** The secret that both ends of every connection must prove. It never crosses the wire. */
    Settings secret(String secret);

    /**
     * Allows listening beyond loopback with no secret, so that anybody who reaches the port is a peer. A bridge that
     * has both this and a {@link #secret} does not start.
     */
    Settings withoutSecret();

    /**
     * Uses TLS 1.3 on every connection, with a certificate on both sides. Each file is PEM. They are read again for
     * each new connection, so they can be replaced while the bridge runs.
     *
     * <p>An owner's certificate must name the host in its tickets, unless the holder sets the option {@code tls.name}.
     * TLS cannot carry RDMA or NIXL, so those are then used only if {@link #paths} names them. It does not replace the
     * {@link #secret}.
     *
     * @param certificate this side's certificate, and then any intermediates
     * @param key that certificate's key, not encrypted
     * @param authorities the CAs that sign the peers' certificates
     */
    Settings tls(Path certificate, Path key, Path authorities);

    /** As {@link #tls(Path, Path, Path)}, with the keys and the trust of a context. */
    default Settings tls(SSLContext context) {
        Objects.requireNonNull(context);
        return tls(() -> context);
    }

    /**
     * As {@link #tls(SSLContext)}, for certificates that change. The supplier is asked as the bridge starts, and then
     * for each new connection, on one of the bridge's workers.
     */
    Settings tls(Supplier<SSLContext> current);

    /**
     * Uses only these transports ({@code local}) or paths ({@code local/ring}), in either role. A bridge does not
     * start if none of them is installed.
     */
    Settings paths(String... names);

    /** How long after its verdict a source waits for a reader that may still be reading. One second by default. */
    Settings grace(Duration grace);

    /**
     * How long an operation may lack proof that it has stopped before it is quarantined. Five seconds by default.
     */
    Settings drainTimeout(Duration timeout);

    /**
     * Called on the callback executor with a description each time something is quarantined, so that the engine can end
     * the process.
     */
    Settings onQuarantine(Consumer<String> containment);

    /**
     * Answers {@link Bridge#request}, on the callback executor and for several requests at once. It may block. If it
     * throws, the peer is refused with the exception's message.
     */
    Settings onRequest(Function<String, String> handler);

    /**
     * Runs stages and hooks; it must not run them on the calling thread. By default each gets a virtual thread. The
     * caller owns the executor, and shuts it down only after the bridge has closed.
     */
    Settings callbackExecutor(Executor executor);

    /** Sets a tuning option of the core or of a transport. {@code docs/settings.md} lists them. */
    Settings option(String name, String value);
}
