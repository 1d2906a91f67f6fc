package io.kvbridge.internal.engine;

import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.kvbridge.internal.value.Address;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.Consumer;

/** The API's handle on a bridge's series and rates. */
record StatisticsImpl(Engine engine) implements Statistics {
    @Override
    public List<Series> series() {
        return engine.monitor.call(engine.series::all);
    }

    @Override
    public void watch(Consumer<Series> watcher) {
        Objects.requireNonNull(watcher);
        engine.monitor.run(() -> engine.series.watch(series -> engine.monitor.callBack(() -> watcher.accept(series))));
    }

    @Override
    public OptionalDouble gbPerSecond(String address) {
        Address owner = Address.parse(address);
        return engine.monitor.call(() -> {
            DialedLink link = engine.dialed.get(owner);
            return link == null ? OptionalDouble.empty() : link.rate.gbPerSecond();
        });
    }
}
