package io.kvbridge.store.internal.node;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.store.internal.memory.Place;
import io.kvbridge.store.internal.wire.Granted;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * One grant on some entries, with a part for each pool that they lie in. It is their leases' only operation, so
 * they are released when it has settled.
 *
 * @param seats one for each place, all with ticket 0
 */
record EntryGrant(Grant grant, List<Granted.Seat> seats) {
    static EntryGrant of(Bridge bridge, List<Place> places, boolean writable, Duration timeout) {
        Map<Pool, Integer> parts = new LinkedHashMap<>();
        List<List<Integer>> slots = new ArrayList<>();
        Map<Place, Granted.Seat> seats = new HashMap<>();
        for (Place place : places) {
            seats.computeIfAbsent(place, _ -> {
                int part = parts.computeIfAbsent(place.pool(), _ -> parts.size());
                if (part == slots.size()) {
                    slots.add(new ArrayList<>());
                }
                slots.get(part).add(place.slot());
                return new Granted.Seat(0, part, slots.get(part).size() - 1);
            });
        }
        List<Granted.Seat> inOrder = places.stream()
                .map(place -> Objects.requireNonNull(seats.get(place)))
                .toList();
        Lease[] leases = new Lease[parts.size()];
        try {
            parts.forEach((pool, part) -> leases[part] =
                    pool.claim(slots.get(part).stream().mapToInt(slot -> slot).toArray()));
            View[] views = Arrays.stream(leases).map(Lease::view).toArray(View[]::new);
            Options options = Options.within(timeout);
            return new EntryGrant(
                    writable ? bridge.grantWrite(options, views) : bridge.grantRead(options, views), inOrder);
        } finally {
            for (Lease lease : leases) {
                if (lease != null) {
                    lease.close();
                }
            }
        }
    }
}
