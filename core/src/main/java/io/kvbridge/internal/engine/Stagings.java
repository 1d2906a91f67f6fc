package io.kvbridge.internal.engine;

import io.kvbridge.spi.Device;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;

/** Each device's staging areas. Sending and receiving have one each, so that neither can starve the other. */
final class Stagings {
    enum Purpose {
        SEND,
        RECEIVE,
        PROBE
    }

    private record Key(Device device, Purpose purpose) {}

    private static final int PROBE_CELL_BYTES = 64;
    private static final int PROBE_CELLS = 1024;

    private final Engine engine;
    private final Map<Key, Staging> all = new LinkedHashMap<>();

    Stagings(Engine engine) {
        this.engine = engine;
    }

    Staging of(Device device, Purpose purpose) {
        return all.computeIfAbsent(
                new Key(device, purpose),
                _ -> purpose == Purpose.PROBE
                        ? new Staging(engine, device, true, PROBE_CELL_BYTES, PROBE_CELLS)
                        : new Staging(engine, device, false, engine.tuning.windowBytes, engine.tuning.stagingWindows));
    }

    /** Takes out the areas of these devices, for the caller to withdraw. */
    List<Staging> remove(Predicate<Device> devices) {
        List<Staging> removed = new ArrayList<>();
        for (Key key : List.copyOf(all.keySet())) {
            if (devices.test(key.device)) {
                removed.add(Objects.requireNonNull(all.remove(key)));
            }
        }
        return removed;
    }
}
