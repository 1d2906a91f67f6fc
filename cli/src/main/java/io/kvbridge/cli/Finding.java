package io.kvbridge.cli;

import io.kvbridge.Availability;
import java.util.List;
import java.util.stream.Collectors;

/** Whether one name that {@code --transport} or {@code --device} takes works on this machine. */
record Finding(String name, boolean available, String reason, boolean simulated) {
    static Finding of(Availability one) {
        return new Finding(one.name(), one.available(), one.reason(), one.simulated());
    }

    /** A transport works if any of its paths does. */
    static Finding ofTransport(String name, List<Availability> paths) {
        return of(name, paths, "this build has no such path");
    }

    static Finding of(String name, List<Availability> tried, String ifNone) {
        List<Availability> own = tried.stream()
                .filter(one -> BridgeOptions.covers(name, one.name()))
                .toList();
        String reason = own.stream()
                .map(one -> one.name().equals(name)
                        ? one.reason()
                        : one.name() + (one.available() ? ": " : " is unavailable: ") + one.reason())
                .collect(Collectors.joining("; "));
        return new Finding(
                name,
                own.stream().anyMatch(Availability::available),
                own.isEmpty() ? ifNone : reason,
                own.stream().anyMatch(Availability::simulated));
    }
}
