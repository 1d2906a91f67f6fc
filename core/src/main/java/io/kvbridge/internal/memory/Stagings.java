package io.kvbridge.internal.memory;

import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;

/** Each device's staging areas. Sending and receiving have one each, so that neither can starve the other. */
public final class Stagings {
    public enum Purpose {
        SEND,
        RECEIVE,
        PROBE
    }

    private record Key(Device device, Purpose purpose) {}

    private static final int PROBE_CELL_BYTES = 64;
    private static final int PROBE_CELLS = 1024;

    private final Pools pools;
    private final Tuning tuning;
    private final Map<Key, Staging> all = new LinkedHashMap<>();

    Stagings(Pools pools, Tuning tuning) {
        this.pools = pools;
        this.tuning = tuning;
    }

    public Staging of(Device device, Purpose purpose) {
        return all.computeIfAbsent(
                new Key(device, purpose),
                _ -> purpose == Purpose.PROBE
                        ? new Staging(pools, device, true, PROBE_CELL_BYTES, PROBE_CELLS)
                        : new Staging(pools, device, false, tuning.windowBytes, tuning.stagingWindows));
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
