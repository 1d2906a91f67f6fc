package io.kvbridge.cli;

import io.kvbridge.Settings;
import io.kvbridge.cli.console.Failure;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a command that serves others. */
final class ListenOptions {
    @Option(
            names = "--listen",
            paramLabel = "ADDRESS",
            description = "HOST:PORT or [IPV6]:PORT; port 0 picks one. For several NICs, a list with commas"
                    + " (default: ${DEFAULT-VALUE}).")
    private String listen;

    @Option(
            names = "--advertise",
            paramLabel = "ADDRESS",
            description =
                    "The address at which clients reach this server (default: --listen, with the host's name for a"
                            + " wildcard). Port 0 stands for the listening port.")
    private @Nullable String advertise;

    @Option(
            names = "--no-secret",
            description = "Listen beyond loopback with no secret: whoever reaches the port is a client.")
    private boolean noSecret;

    ListenOptions(String defaultAddress) {
        listen = defaultAddress;
    }

    /** Starts a server with these settings, and those of the options. */
    <T> T start(Settings base, Function<Settings, T> server) {
        Settings settings = addTo(base);
        try {
            return server.apply(settings);
        } catch (Failure e) {
            // The library's message cannot name the command's variable and option, so add them.
            throw e.getMessage().contains("needs a shared secret")
                    ? Failure.usage(e.getMessage() + "; set " + BridgeOptions.SECRET_VARIABLE + ", or give --no-secret")
                    : e;
        }
    }

    private Settings addTo(Settings base) {
        Optional<String> secret = BridgeOptions.secret();
        Failure.require(
                !noSecret || secret.isEmpty(),
                "--no-secret contradicts " + BridgeOptions.SECRET_VARIABLE + ", which is set");
        try {
            Settings settings = base.listen(listen);
            if (advertise != null) {
                settings = settings.advertise(advertise);
            }
            return noSecret
                    ? settings.withoutSecret()
                    : secret.map(settings::secret).orElse(settings);
        } catch (IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }
}
