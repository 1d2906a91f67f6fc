package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.report.MachineKind;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The rates of one speed case on the nodes of one kind.
 *
 * @param slowBelow a node under this rate is an outlier; 0 if there are too few nodes to tell
 */
public record Spread(String name, MachineKind kind, double median, double slowBelow, Map<String, Double> gbPerSecond) {
    private static final int FEWEST_NODES = 3;

    static Spread of(String name, MachineKind kind, Map<String, Double> rates, double slowRatio) {
        double median = median(rates.values().stream());
        // A test double's speed means nothing.
        boolean judged = rates.size() >= FEWEST_NODES && kind != MachineKind.SIMULATED;
        return new Spread(name, kind, median, judged ? slowRatio * median : 0, rates);
    }

    /** The higher of two middle values; 0 if there is none. */
    static double median(Stream<Double> rates) {
        List<Double> sorted = rates.sorted().toList();
        return sorted.isEmpty() ? 0 : sorted.get(sorted.size() / 2);
    }

    /** Three significant digits, since a broken link may be a thousand times slower than a good one. */
    static String show(double gbPerSecond) {
        return String.format(
                Locale.ROOT, gbPerSecond >= 100 ? "%.0f" : gbPerSecond < 0.0001 ? "%.4f" : "%.3g", gbPerSecond);
    }
}
