package io.kvbridge.store.etcd;

import io.kvbridge.internal.io.PemFiles;
import io.kvbridge.store.Members;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** How to find a store's nodes in etcd 3.4 or later, through its JSON gateway. Immutable. */
public final class Etcd {
    private static final int MAX_ENDPOINTS = 64;

    final List<URI> endpoints;
    final String cluster;
    final @Nullable Supplier<SSLContext> tls;
    final @Nullable String user;
    final String password;

    private Etcd(
            List<URI> endpoints,
            String cluster,
            @Nullable Supplier<SSLContext> tls,
            @Nullable String user,
            String password) {
        this.endpoints = endpoints;
        this.cluster = cluster;
        this.tls = tls;
        this.user = user;
        this.password = password;
    }

    /**
     * The store of this name. Its keys begin with {@code kvbridge/CLUSTER/}.
     *
     * @param endpoints the client URLs of one etcd cluster, such as {@code https://etcd-0:2379}. If one fails, the
     *     next is tried
     * @param cluster up to 128 letters, digits, dots, hyphens and underscores
     * @throws IllegalArgumentException if there is no endpoint, or one or the name is malformed
     */
    public static Etcd at(List<URI> endpoints, String cluster) {
        if (endpoints.isEmpty() || endpoints.size() > MAX_ENDPOINTS) {
            throw new IllegalArgumentException(
                    "etcd needs 1 to " + MAX_ENDPOINTS + " endpoints, but was given " + endpoints.size());
        }
        for (URI endpoint : endpoints) {
            if (!String.valueOf(endpoint.getScheme()).matches("(?i)https?")
                    || endpoint.getHost() == null
                    || endpoint.getUserInfo() != null
                    || endpoint.getPort() > 65535
                    || !String.valueOf(endpoint.getPath()).matches("/?")) {
                // It is not quoted, since it may hold a password.
                throw new IllegalArgumentException(
                        "an etcd endpoint must be http://HOST:PORT or https://HOST:PORT, with no user, password or path");
            }
        }
        if (!cluster.matches("[\\w.-]{1,128}")) {
            throw new IllegalArgumentException(
                    "a cluster's name must be 1 to 128 letters, digits, dots, hyphens and underscores");
        }
        return new Etcd(List.copyOf(endpoints), cluster, null, null, "");
    }

    /**
     * Whom to trust, and which certificate to show. By default the JVM's CAs are trusted, and none is shown.
     *
     * @throws IllegalArgumentException if an endpoint is not {@code https}
     */
    public Etcd tls(SSLContext context) {
        return secured(() -> context);
    }

    /**
     * Trusts the CAs of a PEM file, and shows no certificate.
     *
     * @throws IOException if the file cannot be used
     * @throws IllegalArgumentException if an endpoint is not {@code https}
     */
    public Etcd tls(Path authorities) throws IOException {
        return tls(PemFiles.trusting(authorities));
    }

    /**
     * Trusts the CAs of a PEM file, and shows a certificate. The files may be replaced while they are in use.
     *
     * @throws IOException if a file cannot be used
     * @throws IllegalArgumentException if an endpoint is not {@code https}
     */
    public Etcd tls(Path certificate, Path key, Path authorities) throws IOException {
        return secured(new PemFiles(certificate, key, authorities));
    }

    private Etcd secured(Supplier<SSLContext> context) {
        for (URI endpoint : endpoints) {
            if (!"https".equalsIgnoreCase(endpoint.getScheme())) {
                throw new IllegalArgumentException("TLS for etcd needs https endpoints, but one is " + endpoint);
            }
        }
        return new Etcd(endpoints, cluster, context, user, password);
    }

    /**
     * The etcd user to log in as. A node must be allowed to read and write the store's keys, and a client to read
     * them.
     */
    public Etcd login(String user, String password) {
        return new Etcd(endpoints, cluster, tls, user, password);
    }

    /**
     * Lists the nodes, and follows them from then on. If etcd is away, that is logged, and there are no nodes until
     * it answers.
     *
     * @throws IOException if etcd refuses the login or the user's rights, or TLS cannot be agreed
     */
    public Members open() throws IOException {
        return EtcdMembers.open(this, Timing.USUAL);
    }
}
