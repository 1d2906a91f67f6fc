package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.etcd.Etcd;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which nodes a store has. */
final class StoreMembersOptions {
    private static final String PASSWORD_VARIABLE = "KVBRIDGE_ETCD_PASSWORD";

    @Option(
            names = "--nodes",
            paramLabel = "ADDRESS",
            split = ",",
            description = "The store's nodes. ADDRESS=WEIGHT gives one a larger or smaller share than 1.")
    private List<String> nodes = new ArrayList<>();

    @Option(
            names = "--dns",
            paramLabel = "NAME:PORT",
            description = "Or: a name that resolves to every node, and their port.")
    private @Nullable String dns;

    @Option(
            names = "--etcd",
            paramLabel = "URL",
            split = ",",
            description = "Or: the endpoints of an etcd in which the nodes announce themselves.")
    private List<String> etcd = new ArrayList<>();

    @Option(names = "--cluster", paramLabel = "NAME", description = "The store's name in etcd (default: default).")
    private @Nullable String cluster;

    @Option(
            names = "--etcd-user",
            paramLabel = "NAME",
            description = "Log in to etcd, with the password in " + PASSWORD_VARIABLE + ".")
    private @Nullable String etcdUser;

    @Option(names = "--etcd-ca", paramLabel = "PEM", description = "The CAs that sign etcd's certificate.")
    private @Nullable Path etcdAuthorities;

    @Option(names = "--etcd-cert", paramLabel = "PEM", description = "The certificate to show to etcd.")
    private @Nullable Path etcdCertificate;

    @Option(names = "--etcd-key", paramLabel = "PEM", description = "That certificate's key, not encrypted.")
    private @Nullable Path etcdKey;

    /** The members that the options name, if they name any. The caller closes them. */
    Optional<Members> open() {
        Failure.require(
                Stream.of(!nodes.isEmpty(), dns != null, !etcd.isEmpty())
                                .filter(given -> given)
                                .count()
                        <= 1,
                "give only one of --nodes, --dns and --etcd");
        Failure.require(
                !etcd.isEmpty()
                        || Stream.of(cluster, etcdUser, etcdAuthorities, etcdCertificate, etcdKey)
                                .allMatch(Objects::isNull),
                "--cluster and the other options for etcd need --etcd");
        try {
            if (dns != null) {
                String address = Member.of(dns, 1).address();
                int colon = address.lastIndexOf(':');
                return Optional.of(
                        Members.dns(address.substring(0, colon), Integer.parseInt(address.substring(colon + 1))));
            }
            if (!etcd.isEmpty()) {
                return Optional.of(registry().open());
            }
            return nodes.isEmpty() ? Optional.empty() : Optional.of(Members.of(nodes.toArray(String[]::new)));
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage((dns != null ? "--dns: " : etcd.isEmpty() ? "--nodes: " : "--etcd: ") + e.getMessage());
        }
    }

    private Etcd registry() throws IOException {
        Etcd registry = Etcd.at(
                etcd.stream().map(endpoint -> url("--etcd", endpoint)).toList(),
                Objects.requireNonNullElse(cluster, "default"));
        if (etcdCertificate != null && etcdKey != null && etcdAuthorities != null) {
            registry = registry.tls(etcdCertificate, etcdKey, etcdAuthorities);
        } else {
            Failure.require(
                    etcdCertificate == null && etcdKey == null,
                    "a certificate for etcd needs all three of --etcd-cert, --etcd-key and --etcd-ca");
            registry = etcdAuthorities == null ? registry : registry.tls(etcdAuthorities);
        }
        if (etcdUser == null) {
            return registry;
        }
        String password = Objects.requireNonNullElse(System.getenv(PASSWORD_VARIABLE), "");
        Failure.require(!password.isEmpty(), "--etcd-user needs the password in " + PASSWORD_VARIABLE);
        return registry.login(etcdUser, password);
    }

    /** A malformed one is not quoted, since it may hold a password. */
    static URI url(String option, String text) {
        try {
            return new URI(text.strip());
        } catch (URISyntaxException e) {
            throw Failure.usage(option + " needs a URL such as https://HOST:PORT");
        }
    }
}
