package io.kvbridge.internal.engine;

import io.kvbridge.UnavailableException;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One provider in one bridge. Its transport starts when first wanted, so unused paths load nothing native. */
final class InstalledPath {
    private static final Logger LOG = LoggerFactory.getLogger(InstalledPath.class);

    final TransportProvider provider;
    final String name;
    final int index;
    private final Engine engine;
    private final List<Runnable> waiting = new ArrayList<>();
    private @Nullable Transport transport;
    private String failure = "it is not a puller";
    private boolean hopeless;

    InstalledPath(Engine engine, TransportProvider provider, int index) {
        this.engine = engine;
        this.provider = provider;
        this.index = index;
        name = provider.path();
    }

    @Nullable
    Transport transport() {
        return transport;
    }

    /** Why it did not start. */
    String failure() {
        return failure;
    }

    /** Whether it never will. */
    boolean hopeless() {
        return hopeless;
    }

    /** Starts the transport if that is worth trying, and runs {@code then} once it has started or failed. */
    void whenTried(Runnable then) {
        if (transport != null || hopeless) {
            then.run();
            return;
        }
        waiting.add(then);
        if (waiting.size() == 1) {
            engine.background(
                    () -> engine.setup.wrap.apply(provider.start(engine.setup.options)), this::started, this::failed);
        }
    }

    private void started(Transport started) {
        if (engine.transportsClosed()) {
            engine.platform.background(started::close);
            failed(new UnavailableException("the bridge is closed"));
            return;
        }
        transport = started;
        tried();
    }

    private void failed(Throwable cause) {
        failure = Result.describe(cause);
        hopeless = cause instanceof UnavailableException || !(cause instanceof IOException);
        LOG.atLevel(cause instanceof IOException ? org.slf4j.event.Level.DEBUG : org.slf4j.event.Level.WARN)
                .log("The path {} did not start: {}", name, failure);
        tried();
    }

    private void tried() {
        List<Runnable> ready = List.copyOf(waiting);
        waiting.clear();
        ready.forEach(Runnable::run);
    }
}
