package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Result;
import java.io.IOException;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * What a bridge with TLS makes its connections' engines from.
 *
 * @param current asked once for each connection, so that certificates can be replaced
 * @param peerName the name that every owner's certificate must have; null for the host that is dialled
 */
public record TlsContext(
        Supplier<SSLContext> current, @Nullable String peerName) {
    /** It may block. {@code dialledHost} is null for an accepted connection. */
    SSLEngine newEngine(@Nullable String dialledHost) throws SSLException {
        SSLContext context = current.get();
        SSLEngine engine = dialledHost == null
                ? context.createSSLEngine()
                : context.createSSLEngine(peerName == null ? dialledHost : peerName, 0);
        engine.setUseClientMode(dialledHost != null);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setProtocols(new String[] {"TLSv1.3"});
        parameters.setNeedClientAuth(true);
        parameters.setEndpointIdentificationAlgorithm(dialledHost == null ? null : "HTTPS");
        engine.setSSLParameters(parameters);
        engine.beginHandshake();
        return engine;
    }

    /**
     * Throws unless a handshake can begin. It also loads the JDK's classes for one, before any shortage can break
     * them.
     */
    public void check() throws IOException {
        try {
            newEngine("localhost");
        } catch (SSLException | RuntimeException e) {
            throw new IOException("the SSLContext cannot start a TLS 1.3 handshake: " + Result.describe(e), e);
        }
    }
}
