package io.kvbridge.internal.value;

import io.kvbridge.Settings;
import io.kvbridge.spi.Instrumented;
import io.kvbridge.spi.Transport;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** What {@link Settings} hold. A field changes only on a fresh copy, before that is handed out. */
public final class SettingsImpl implements Settings, Instrumented, Cloneable {
    public static final SettingsImpl DEFAULTS = new SettingsImpl();

    private static final String ENCRYPTABLE_PATH = "tcp";

    public List<Address> listen = List.of();
    public List<Address> advertise = List.of();
    public @Nullable String secret;
    public boolean secretWaived;
    public @Nullable Supplier<SSLContext> tlsContexts;
    public PathFilter paths = PathFilter.ANY;
    public long graceNanos = Duration.ofSeconds(1).toNanos();
    public long drainNanos = Duration.ofSeconds(5).toNanos();
    public Consumer<String> containment = description -> {};
    public @Nullable Function<String, String> handler;
    public @Nullable Executor callbacks;
    public Map<String, String> options = Map.of();

    public UnaryOperator<Transport> wrap = transport -> transport;

    private SettingsImpl() {}

    private SettingsImpl with(Consumer<SettingsImpl> change) {
        try {
            SettingsImpl copy = (SettingsImpl) clone();
            change.accept(copy);
            return copy;
        } catch (CloneNotSupportedException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public SettingsImpl listen(String address) {
        return with(copy -> copy.listen = Address.parseList(address));
    }

    @Override
    public SettingsImpl advertise(String address) {
        List<Address> all = Address.parseList(address);
        for (Address parsed : all) {
            InetAddress literal = parsed.literal();
            if (literal != null && literal.isAnyLocalAddress()) {
                throw new IllegalArgumentException(
                        "cannot advertise " + parsed
                                + ", because peers cannot dial a wildcard; advertise an address or a name by which they reach this host");
            }
        }
        return with(copy -> copy.advertise = all);
    }

    @Override
    public SettingsImpl secret(String text) {
        if (text.isEmpty()) {
            throw new IllegalArgumentException("the secret is empty; give a long random one, or none");
        }
        return with(copy -> copy.secret = text);
    }

    @Override
    public SettingsImpl withoutSecret() {
        return with(copy -> copy.secretWaived = true);
    }

    @Override
    public SettingsImpl tls(Path certificate, Path key, Path authorities) {
        return option(Tuning.TLS_CERT, certificate.toString())
                .option(Tuning.TLS_KEY, key.toString())
                .option(Tuning.TLS_CA, authorities.toString());
    }

    @Override
    public SettingsImpl tls(Supplier<SSLContext> current) {
        return with(copy -> copy.tlsContexts = Objects.requireNonNull(current));
    }

    public boolean usesTls() {
        return tlsContexts != null || options.keySet().stream().anyMatch(name -> name.startsWith("tls."));
    }

    /** With TLS, a path whose bytes would leave the host in the clear must have been named. */
    public boolean allows(String path) {
        boolean confidential = path.equals(ENCRYPTABLE_PATH) || path.startsWith("local/");
        return paths.allows(path) && (confidential || !usesTls() || !paths.equals(PathFilter.ANY));
    }

    /** Whether TLS carries this path's bytes. */
    public boolean encrypts(String path) {
        return usesTls() && path.equals(ENCRYPTABLE_PATH);
    }

    @Override
    public SettingsImpl paths(String... names) {
        return with(copy -> copy.paths = PathFilter.of(names));
    }

    @Override
    public SettingsImpl grace(Duration grace) {
        return with(copy -> copy.graceNanos = grace.isZero() ? 0 : Limits.nanos(grace, "the grace period"));
    }

    @Override
    public SettingsImpl drainTimeout(Duration timeout) {
        return with(copy -> copy.drainNanos = Limits.nanos(timeout, "the drain timeout"));
    }

    @Override
    public SettingsImpl onQuarantine(Consumer<String> hook) {
        return with(copy -> copy.containment = Objects.requireNonNull(hook));
    }

    @Override
    public SettingsImpl onRequest(Function<String, String> answer) {
        return with(copy -> copy.handler = Objects.requireNonNull(answer));
    }

    @Override
    public SettingsImpl callbackExecutor(Executor executor) {
        return with(copy -> copy.callbacks = Objects.requireNonNull(executor));
    }

    @Override
    public SettingsImpl option(String name, String value) {
        Map<String, String> changed = new HashMap<>(options);
        changed.put(name.strip().toLowerCase(Locale.ROOT), value.strip());
        return with(copy -> copy.options = Map.copyOf(changed));
    }

    @Override
    public SettingsImpl wrapTransports(UnaryOperator<Transport> wrapper) {
        return with(copy -> copy.wrap = wrapper);
    }

    @Override
    public String toString() {
        return "Settings[listen " + listen + ", " + (secret == null ? "no secret" : "a secret") + ", " + paths + "]";
    }
}
