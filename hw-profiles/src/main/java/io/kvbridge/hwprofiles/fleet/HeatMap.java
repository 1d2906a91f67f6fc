package io.kvbridge.hwprofiles.fleet;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import io.kvbridge.hwprofiles.fleet.LinkRun.Link;
import io.kvbridge.hwprofiles.report.HostName;
import java.util.HashMap;
import java.util.Map;

/** The rate of each link as inline SVG: a row for each sender, and a column for each receiver. */
final class HeatMap {
    private static final int LABEL_CHARACTERS = 24;
    private static final int CHARACTER_WIDTH = 7;
    private static final int MOST_NODES_WITH_FIGURES = 16;

    private final LinkRun run;
    private final Diagnosis diagnosis;
    private final Map<String, Integer> positions = new HashMap<>();
    private final StringBuilder out = new StringBuilder();
    private final boolean figures;
    private final int width;
    private final int height;
    private final int margin;

    HeatMap(LinkRun run, Diagnosis diagnosis) {
        this.run = run;
        this.diagnosis = diagnosis;
        run.nodes().forEach(node -> positions.put(node.name(), positions.size()));
        figures = run.nodes().size() <= MOST_NODES_WITH_FIGURES;
        width = figures ? 64 : 13;
        height = figures ? 30 : 13;
        margin = 16
                + CHARACTER_WIDTH
                        * run.nodes().stream()
                                .mapToInt(node -> label(node.name()).length())
                                .max()
                                .orElse(0);
    }

    String html() {
        int count = run.nodes().size();
        out.append(fill(
                """
                <div class="scroll"><svg class="heat" width="%d" height="%d" role="img" aria-label="GB/s of each link">
                <rect class="unmeasured" x="%d" y="%d" width="%d" height="%d"/>
                """,
                margin + count * width + (figures ? margin / 2 : 2),
                margin + count * height + 2,
                margin,
                margin,
                count * width,
                count * height));
        run.nodes().forEach(this::labels);
        run.links().forEach(this::cell);
        return out.append("""
                </svg></div>
                <p class="key"><i class="sound"></i> sound, paler if slower <i class="slow"></i> slow <i class="failed"></i> failed
                <i class="unmeasured"></i> not measured. Each row sends, and each column receives.
                A bad node shows as a whole row or column, and a bad link as one or two cells.</p>
                """).toString();
    }

    private void labels(LinkRun.Node node) {
        int position = positions.getOrDefault(node.name(), 0);
        String style = diagnosis.badNodes().containsKey(node.name()) ? "bad" : "";
        out.append(fill(
                "<text class=\"%s\" x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>"
                        + "<text class=\"%s\" transform=\"translate(%d %d) rotate(%d)\">%s</text>\n",
                style,
                margin - 6,
                margin + position * height + height / 2 + 4,
                label(node.name()),
                style,
                margin + position * width + width / 2 + 3,
                margin - 5,
                figures ? -60 : -90,
                label(node.name())));
    }

    private void cell(Link link) {
        int x = margin + positions.getOrDefault(link.to(), 0) * width;
        int y = margin + positions.getOrDefault(link.from(), 0) * height;
        boolean bad = diagnosis.isBad(link);
        String rate = Spread.show(link.gbPerSecond());
        out.append(fill(
                "<g><title>%s to %s: %s</title><rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" opacity=\"%.2f\"/>",
                link.from(),
                link.to(),
                link.failed() ? link.problem() : rate + " GB/s over " + link.path(),
                link.failed() ? "failed" : bad ? "slow" : "sound",
                x,
                y,
                width - 1,
                height - 1,
                bad
                        ? 1
                        : Math.clamp(
                                link.gbPerSecond() / Math.max(diagnosis.usual(), Double.MIN_NORMAL) - 0.3, 0.2, 1)));
        if (figures) {
            out.append(fill(
                    "<text class=\"%s\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>",
                    bad ? "on-bad" : "on-sound", x + width / 2, y + height / 2 + 4, link.failed() ? "failed" : rate));
        }
        out.append("</g>\n");
    }

    /** The domain is left out, since it is the same for most. */
    static String label(String name) {
        int length = Math.min(HostName.key(name).length(), name.length());
        return length <= LABEL_CHARACTERS
                ? name.substring(0, length)
                : "…" + name.substring(length - LABEL_CHARACTERS + 1, length);
    }
}
