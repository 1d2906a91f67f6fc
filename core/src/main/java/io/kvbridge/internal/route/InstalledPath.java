package io.kvbridge.internal.route;

import io.kvbridge.UnavailableException;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** One provider in one bridge. Its transport starts when first wanted, so unused paths load nothing native. */
public final class InstalledPath {
    public final TransportProvider provider;
    public final String name;
    public final int index;

    /** How an outcome names it, before any other tag is added. */
    final String label;

    private final InstalledPaths paths;
    private final List<Runnable> waiting = new ArrayList<>();
    private @Nullable Transport transport;
    private String failure = "it is not a puller";
    private boolean unavailable;

    InstalledPath(InstalledPaths paths, TransportProvider provider, int index) {
        this.paths = paths;
        this.provider = provider;
        this.index = index;
        name = provider.path();
        label = paths.settings.encrypts(name) ? name + Attempt.TLS_SUFFIX : name;
    }

    public @Nullable Transport transport() {
        return transport;
    }

    /** Why it did not start. */
    public String failure() {
        return failure;
    }

    /** Whether it never will start. Only its provider can say so: any other failure may be a passing shortage. */
    public boolean unavailable() {
        return unavailable;
    }

    /** Starts the transport if that is worth trying, and runs {@code then} once it has started or failed. */
    public void whenTried(Runnable then) {
        if (transport != null || unavailable) {
            then.run();
            return;
        }
        waiting.add(then);
        if (waiting.size() == 1) {
            SettingsImpl settings = paths.settings;
            paths.workers.setUp(
                    () -> settings.wrap.apply(provider.start(settings.options)), this::started, this::failed);
        }
    }

    private void started(Transport started) {
        if (paths.isClosed()) {
            paths.workers.cleanUp(List.of(started::close), () -> {});
            failed(new UnavailableException("the bridge is closed"));
            return;
        }
        transport = started;
        tried();
    }

    private void failed(Throwable cause) {
        failure = Result.describe(cause);
        unavailable = cause instanceof UnavailableException;
        Level level = cause instanceof IOException ? Level.DEBUG : Level.WARN;
        paths.monitor.log(level, "The path {} did not start: {}", name, failure);
        tried();
    }

    private void tried() {
        List<Runnable> ready = List.copyOf(waiting);
        waiting.clear();
        ready.forEach(Runnable::run);
    }
}
