package io.kvbridge.internal.route;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The paths that a bridge's settings allow. */
public final class InstalledPaths {
    final Monitor monitor;
    final Workers workers;
    final SettingsImpl settings;
    private final List<InstalledPath> all = new ArrayList<>();
    private boolean closed;

    public InstalledPaths(Monitor monitor, Workers workers, SettingsImpl settings, List<TransportProvider> providers) {
        this.monitor = monitor;
        this.workers = workers;
        this.settings = settings;
        providers.forEach(provider -> all.add(new InstalledPath(this, provider, all.size())));
    }

    /** Each is at its {@link InstalledPath#index}. The list never changes. */
    public List<InstalledPath> all() {
        return all;
    }

    public List<String> names() {
        return all.stream().map(path -> path.name).toList();
    }

    public @Nullable InstalledPath named(String name) {
        return all.stream().filter(path -> path.name.equals(name)).findFirst().orElse(null);
    }

    public boolean isClosed() {
        return closed;
    }

    /** Returns the calls that close the started transports. One that starts later closes at once. */
    public List<Runnable> close() {
        closed = true;
        List<Runnable> closers = new ArrayList<>();
        for (InstalledPath path : all) {
            Transport transport = path.transport();
            if (transport != null) {
                closers.add(transport::close);
            }
        }
        return closers;
    }
}
