package io.kvbridge.hwprofiles.fleet;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One speed case on every node, as inline SVG: a dot for each node, slowest first. */
final class SpreadChart {
    private static final int LEFT = 52;
    private static final int RIGHT = 440;
    private static final int TOP = 22;
    private static final int BOTTOM = 150;
    private static final int NAMED_OUTLIERS = 8;

    private SpreadChart() {}

    static String html(Spread spread) {
        List<Map.Entry<String, Double>> rates = spread.gbPerSecond().entrySet().stream()
                .sorted(Map.Entry.comparingByValue())
                .toList();
        double top = 1.1 * rates.getLast().getValue();
        StringBuilder out =
                new StringBuilder(fill("""
                <figure><figcaption><b>%s</b> on %d %s nodes</figcaption>
                <svg viewBox="0 0 450 174" role="img" aria-label="GB/s of each node">
                <text x="%d" y="12" text-anchor="end">GB/s</text><text x="%d" y="168" text-anchor="middle">Nodes, slowest first</text>
                """, spread.name(), rates.size(), spread.kind(), LEFT - 6, (LEFT + RIGHT) / 2));
        out.append(level("grid", "0", "", BOTTOM));
        out.append(level("baseline", Spread.show(spread.median()), "median", y(spread.median(), top)));
        if (spread.slowBelow() > 0) {
            out.append(level("floor", Spread.show(spread.slowBelow()), "slow below", y(spread.slowBelow(), top)));
        }
        List<String> slow = new ArrayList<>();
        for (int i = 0; i < rates.size(); i++) {
            double rate = rates.get(i).getValue();
            out.append(fill(
                    "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"><title>%s: %s GB/s</title></circle>\n",
                    rate < spread.slowBelow() ? "slow" : "sound",
                    LEFT + (i + 0.5) / rates.size() * (RIGHT - LEFT),
                    y(rate, top),
                    rate < spread.slowBelow() || rates.size() < 50 ? 4 : 2,
                    rates.get(i).getKey(),
                    Spread.show(rate)));
            if (rate < spread.slowBelow()) {
                slow.add(rates.get(i).getKey() + " (" + Spread.show(rate) + ")");
            }
        }
        out.append("</svg>");
        if (!slow.isEmpty()) {
            out.append(fill("<p class=\"FAIL\">Slow: %s</p>", FleetPage.some(slow, NAMED_OUTLIERS)));
        }
        return out.append("</figure>\n").toString();
    }

    private static String level(String style, String figure, String name, double y) {
        return fill(
                "<path class=\"%s\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>"
                        + "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                style, LEFT, y, RIGHT, LEFT - 6, y + 4, figure, RIGHT, y + 16, name);
    }

    private static double y(double rate, double top) {
        return BOTTOM - rate / top * (BOTTOM - TOP);
    }
}
