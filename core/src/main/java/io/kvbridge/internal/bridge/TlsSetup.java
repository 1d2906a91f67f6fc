package io.kvbridge.internal.bridge;

import io.kvbridge.internal.io.PemFiles;
import io.kvbridge.internal.io.TlsContext;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.internal.value.Tuning;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Turns a bridge's TLS settings into what its connections need. */
final class TlsSetup {
    private TlsSetup() {}

    /** Null without TLS. It reads the PEM files, if there are any. */
    static @Nullable TlsContext of(SettingsImpl settings) throws IOException {
        List<String> missing = Stream.of(Tuning.TLS_CERT, Tuning.TLS_KEY, Tuning.TLS_CA)
                .filter(name -> settings.options.getOrDefault(name, "").isEmpty())
                .toList();
        if (!settings.usesTls()) {
            return null;
        }
        Supplier<SSLContext> contexts = settings.tlsContexts;
        if (contexts != null && missing.size() < 3) {
            throw new IllegalArgumentException("the settings have both an SSLContext and PEM files; choose one");
        }
        if (contexts == null && !missing.isEmpty()) {
            throw new IllegalArgumentException("TLS needs a certificate, its key and a CA, but "
                    + String.join(" and ", missing) + (missing.size() == 1 ? " is" : " are") + " missing");
        }
        if (contexts == null) {
            contexts = new PemFiles(
                    file(settings, Tuning.TLS_CERT), file(settings, Tuning.TLS_KEY), file(settings, Tuning.TLS_CA));
        }
        TlsContext tls = new TlsContext(contexts, settings.options.get(Tuning.TLS_NAME));
        tls.check();
        return tls;
    }

    private static Path file(SettingsImpl settings, String option) {
        return Path.of(Objects.requireNonNull(settings.options.get(option)));
    }
}
