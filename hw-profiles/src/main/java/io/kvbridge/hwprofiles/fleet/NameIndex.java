package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.report.HostName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds things by the name of a host, however that is spelled. */
final class NameIndex<T> {
    private final Map<String, List<Map.Entry<String, T>>> byKey = new HashMap<>();

    void put(String name, T value) {
        byKey.computeIfAbsent(HostName.key(name), _ -> new ArrayList<>()).add(Map.entry(name, value));
    }

    /** The very same spelling wins. A short name that fits several domains finds nothing. */
    Optional<T> get(String name) {
        List<Map.Entry<String, T>> fits = byKey.getOrDefault(HostName.key(name), List.of()).stream()
                .filter(entry -> HostName.same(entry.getKey(), name))
                .toList();
        return fits.stream()
                .filter(entry -> fits.size() == 1 || entry.getKey().equalsIgnoreCase(name))
                .findFirst()
                .map(Map.Entry::getValue);
    }
}
