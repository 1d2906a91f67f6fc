package io.kvbridge.cli;

import io.kvbridge.Settings;
import io.kvbridge.cli.console.Choice;
import io.kvbridge.cli.console.Failure;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that decide how a command's bridge starts. */
final class BridgeOptions {
    static final String SECRET_VARIABLE = "KVBRIDGE_SECRET";
    static final List<String> TRANSPORTS = List.of("tcp", "local", "rdma", "nixl");
    private static final String AUTO = "auto";

    @Option(
            names = "--transport",
            paramLabel = "NAME",
            converter = Transport.class,
            description = "auto (default), tcp, local, rdma or nixl; or one path, such as local/ring.")
    private String transport = AUTO;

    @Mixin
    private TuningOptions tuning = new TuningOptions();

    @Mixin
    private TlsOptions tls = new TlsOptions();

    /** The shared secret. It comes from the environment, because every user of the machine can see arguments. */
    static Optional<String> secret() {
        return Optional.ofNullable(System.getenv(SECRET_VARIABLE)).filter(secret -> !secret.isEmpty());
    }

    /** Whether a path is the one named, or belongs to the transport named. */
    static boolean covers(String name, String path) {
        return path.equals(name) || path.startsWith(name + "/");
    }

    /** The settings of a bridge that uses only the transport asked for. */
    Settings settings() {
        Settings settings = tls.applyTo(tuning.settings());
        return transport.equals(AUTO) ? settings : settings.paths(transport);
    }

    /** Ends the command unless the transport asked for works here, and says whether it is a test double. */
    boolean requireTransport() {
        if (transport.equals(AUTO)) {
            return false;
        }
        Finding finding = Finding.ofTransport(transport, TuningOptions.tryPaths(settings()));
        if (!finding.available()) {
            throw Failure.unavailable(transport + ": " + finding.reason());
        }
        return finding.simulated();
    }

    /** The same options, as arguments for a second process. */
    List<String> arguments() {
        return Stream.of(Stream.of("--transport=" + transport), tuning.arguments(), tls.arguments())
                .flatMap(each -> each)
                .toList();
    }

    static final class Transport extends Choice {
        Transport() {
            super(Stream.concat(Stream.of(AUTO), TRANSPORTS.stream()).toList());
        }

        @Override
        public String convert(String text) {
            int slash = text.indexOf('/');
            return slash < 0
                    ? super.convert(text)
                    : super.convert(text.substring(0, slash))
                            + text.substring(slash).toLowerCase(Locale.ROOT);
        }
    }
}
