package io.kvbridge.hwprofiles.report;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/**
 * What a case really used, as its outcomes and pools told it.
 *
 * @param paths every path that an outcome named
 * @param sources where each source rank's pool lay
 * @param gbPerSecond the median batch's rate; 0 unless it is a speed case
 * @param ratio the median, over paired rounds, of that rate to the baseline's
 */
public record Evidence(
        List<String> paths,
        List<String> sources,
        List<String> destinations,
        boolean simulated,
        double gbPerSecond,
        double baselineGbPerSecond,
        double ratio) {

    public static final Evidence NONE = of(List.of(), List.of(), List.of(), false);

    /** An outcome joins its paths with commas, and says {@code none} if it chose none. */
    public static Evidence of(
            Collection<String> outcomePaths, List<String> sources, List<String> destinations, boolean simulated) {
        List<String> paths = outcomePaths.stream()
                .flatMap(joined -> Arrays.stream(joined.split(",", -1)))
                .map(String::strip)
                .filter(path -> !path.equals("none"))
                .distinct()
                .sorted()
                .toList();
        return new Evidence(paths, sources, destinations, simulated, 0, 0, 0);
    }

    public Evidence withSpeed(double rate, double baselineRate, double medianRatio) {
        return new Evidence(paths, sources, destinations, simulated, rate, baselineRate, medianRatio);
    }

    /** The figures, for people. */
    public String speedAgainst(String baseline) {
        return String.format(Locale.ROOT, "%.3f GB/s, %.2f of the %s baseline", gbPerSecond, ratio, baseline);
    }

    public Evidence asSimulated() {
        return new Evidence(paths, sources, destinations, true, gbPerSecond, baselineGbPerSecond, ratio);
    }
}
