package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import io.kvbridge.hwprofiles.profile.Suite;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** One suite's speed against block size, as inline SVG, with the figures in a table below. */
final class SpeedChart {
    private static final int LEFT = 52;
    private static final int RIGHT = 440;
    private static final int TOP = 26;
    private static final int BOTTOM = 200;
    private static final int INSET = 30;

    private record Point(Suite.Floor shape, Evidence seen) {}

    private final Suite suite;
    private final List<Point> points = new ArrayList<>();
    private final double step;
    private final int steps;

    SpeedChart(Suite suite, List<CaseResult> results) {
        this.suite = suite;
        for (Suite.Floor shape : suite.speed()) {
            results.stream()
                    .filter(result -> result.name().equals(suite.fullName(shape.caseName())))
                    .filter(result -> result.evidence().gbPerSecond() > 0)
                    .forEach(result -> points.add(new Point(shape, result.evidence())));
        }
        points.sort(Comparator.comparingLong(point -> point.shape().blockBytes()));
        double highest = points.stream()
                .mapToDouble(point ->
                        Math.max(point.seen().gbPerSecond(), point.seen().baselineGbPerSecond()))
                .max()
                .orElse(1);
        double power = Math.pow(10, Math.floor(Math.log10(highest / 5)));
        step = power
                * IntStream.of(1, 2, 5)
                        .filter(n -> n * power * 5 >= highest)
                        .findFirst()
                        .orElse(10);
        steps = (int) Math.ceil(highest / step);
    }

    /** Empty if the suite measured nothing. */
    String html() {
        if (points.isEmpty()) {
            return "";
        }
        boolean simulated = points.getFirst().seen().simulated();
        StringBuilder out = new StringBuilder(fill(
                """
                <figure><figcaption><b>%s</b> %s to %s over %s%s</figcaption>
                <svg viewBox="0 0 450 244" role="img" aria-label="GB/s against block size">
                """,
                suite.name(),
                suite.sources().getFirst(),
                suite.destinations().getFirst(),
                String.join(", ", points.getFirst().seen().paths()),
                simulated ? ", simulated" : ""));
        axes(out);
        line(out, "baseline", point -> point.seen().baselineGbPerSecond());
        line(
                out,
                "floor",
                point -> point.seen().baselineGbPerSecond() * point.shape().floor());
        line(out, "measured", point -> point.seen().gbPerSecond());
        out.append("</svg>\n<table class=\"numbers\"><tr><th>Batch<th>GB/s<th>Baseline<th>Ratio<th>Floor\n");
        for (Point point : points) {
            out.append(fill(
                    "<tr><td>%,d × %s<td>%,.2f<td>%,.2f %s<td class=\"%s\">%.2f<td>%s\n",
                    point.shape().blocks(),
                    size(point.shape().blockBytes()),
                    point.seen().gbPerSecond(),
                    point.seen().baselineGbPerSecond(),
                    point.shape().baseline(),
                    !simulated && point.seen().ratio() < point.shape().floor() ? "FAIL" : "",
                    point.seen().ratio(),
                    point.shape().floor()));
        }
        return out.append("</table></figure>\n").toString();
    }

    private void axes(StringBuilder out) {
        int decimals = (int) Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
        for (int i = 0; i <= steps; i++) {
            double y = y(i * step);
            out.append(fill("<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y, RIGHT));
            out.append(fill(
                    "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%,." + decimals + "f</text>\n",
                    LEFT - 6,
                    y + 4,
                    i * step));
        }
        points.stream()
                .map(point -> point.shape().blockBytes())
                .distinct()
                .forEach(bytes -> out.append(fill(
                        "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                        x(bytes), BOTTOM + 18, size(bytes))));
        out.append(fill("<text x=\"%d\" y=\"14\" text-anchor=\"end\">GB/s</text>", LEFT - 6));
        out.append(fill(
                "<text x=\"%d\" y=\"238\" text-anchor=\"middle\">Block size (log scale)</text>\n", (LEFT + RIGHT) / 2));
        int x = 170;
        for (String series : List.of("measured", "baseline", "floor")) {
            out.append(fill(
                    "<path class=\"%s\" d=\"M%d 10h22\"/><text x=\"%d\" y=\"14\">%s</text>\n",
                    series, x, x + 27, series));
            x += 100;
        }
    }

    private void line(StringBuilder out, String series, ToDoubleFunction<Point> rate) {
        StringJoiner corners = new StringJoiner("L", "M", "");
        for (Point point : points) {
            double x = x(point.shape().blockBytes());
            double y = y(Math.min(rate.applyAsDouble(point), steps * step));
            corners.add(fill("%.1f %.1f", x, y));
            out.append(fill("<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"2\"/>", series, x, y));
        }
        out.append(fill("<path class=\"%s\" d=\"%s\"/>\n", series, corners));
    }

    private double x(long bytes) {
        double least = Math.log((double) points.getFirst().shape().blockBytes());
        double span = Math.log((double) points.getLast().shape().blockBytes()) - least;
        double share = span == 0 ? 0.5 : (Math.log((double) bytes) - least) / span;
        return LEFT + INSET + share * (RIGHT - LEFT - 2 * INSET);
    }

    private double y(double rate) {
        return BOTTOM - rate / (steps * step) * (BOTTOM - TOP);
    }

    private static String size(long bytes) {
        if (bytes % (1 << 20) == 0) {
            return (bytes >> 20) + " MiB";
        }
        return bytes % 1024 == 0 ? (bytes >> 10) + " KiB" : bytes + " B";
    }
}
