package io.kvbridge.cli;

import io.kvbridge.Settings;
import io.kvbridge.cli.console.Failure;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that turn TLS on. */
final class TlsOptions {
    @Option(
            names = "--tls-cert",
            paramLabel = "PEM",
            description = "Use TLS 1.3, with this side's certificate and then any intermediates.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "PEM", description = "The certificate's key, not encrypted.")
    private @Nullable Path key;

    @Option(names = "--tls-ca", paramLabel = "PEM", description = "The CAs that sign the peers' certificates.")
    private @Nullable Path authorities;

    @Option(
            names = "--tls-name",
            paramLabel = "NAME",
            description = "The name that a peer's certificate must have (default: the host that is dialled).")
    private @Nullable String name;

    /** The same settings, with TLS if it was asked for. */
    Settings applyTo(Settings settings) {
        if (certificate != null && key != null && authorities != null) {
            Settings secured = settings.tls(certificate, key, authorities);
            return name == null ? secured : secured.option("tls.name", name);
        }
        Failure.require(arguments().findAny().isEmpty(), "TLS needs all three of --tls-cert, --tls-key and --tls-ca");
        return settings;
    }

    /** The same options, as arguments for a second process. */
    Stream<String> arguments() {
        return Stream.of(
                        argument("cert", certificate),
                        argument("key", key),
                        argument("ca", authorities),
                        argument("name", name))
                .flatMap(Optional::stream);
    }

    private static Optional<String> argument(String option, @Nullable Object value) {
        return Optional.ofNullable(value).map(given -> "--tls-" + option + "=" + given);
    }
}
