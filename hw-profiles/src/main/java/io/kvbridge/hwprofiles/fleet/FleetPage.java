package io.kvbridge.hwprofiles.fleet;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import io.kvbridge.hwprofiles.fleet.FleetResult.State;
import io.kvbridge.hwprofiles.report.HtmlPage;
import io.kvbridge.hwprofiles.report.MachineKind;
import io.kvbridge.hwprofiles.report.Status;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** A fleet's verdict, or a run across it, as one page that loads nothing and runs no script. */
public final class FleetPage {
    private static final String STYLE = """
            <style>
            :root { --sound: light-dark(#7db7f0, #2f74bd); --slow: #b8530b; --failed: #7a1458; --unmeasured: #8882; }
            svg .sound, i.sound { fill: var(--sound); background: var(--sound); }
            svg .slow, i.slow { fill: var(--slow); background: var(--slow); }
            svg .failed, i.failed { fill: var(--failed); background: var(--failed); }
            svg .unmeasured, i.unmeasured { fill: var(--unmeasured); background: var(--unmeasured); }
            svg circle.sound { fill: light-dark(#0b62c4, #6cb6ff); }
            svg text.bad { fill: light-dark(#b3261e, #ff7b72); font-weight: 700; }
            svg text.on-bad { fill: white; font-weight: 700; } svg text.on-sound { fill: CanvasText; }
            .key { color: var(--quiet); font-size: 13px; } li { overflow-wrap: anywhere; margin: .2rem 0; }
            .key i { display: inline-block; width: .8rem; height: .8rem; margin-left: .6rem; vertical-align: -1px; }
            .name { min-width: 7rem; overflow-wrap: anywhere; }
            </style>
            """;
    private static final int NAMED_NODES = 20;
    private static final List<String> LIMITS = List.of(
            "Anything about a node or a link that is not shown here.",
            "Anything about physical machines from virtual or simulated ones. A node's speed is compared only with its own kind.",
            "That the fleet is fast. Slow means slower than the rest, so a fleet that is slow everywhere has no outlier.");

    private final StringBuilder out = new StringBuilder(HtmlPage.HEAD).append(STYLE);

    private FleetPage() {}

    public static String of(FleetResult fleet, Optional<LinkRun> links, double slowRatio) {
        FleetPage page = new FleetPage();
        page.banner(
                fleet.accepted() ? Status.PASS : Status.FAIL,
                fleet.profile() + " on " + fleet.nodes().size() + " nodes",
                fleet.summary(),
                fleet.kinds(),
                "Checked " + fleet.checkedAt() + ", for the commit " + fleet.commit());
        page.list("What is wrong", fleet.objections());
        links.ifPresent(run -> page.links(run, new Diagnosis(run.nodes(), run.links(), slowRatio)));
        page.speeds(fleet.speeds());
        page.drift(fleet.drift());
        page.nodes(fleet.nodes());
        page.list("Notes", fleet.notes());
        return page.end();
    }

    public static String of(LinkRun run, Diagnosis diagnosis, Status verdict) {
        FleetPage page = new FleetPage();
        page.banner(
                verdict,
                run.profile() + " between " + run.nodes().size() + " nodes",
                run.links().size() + " directions measured",
                run.kinds(),
                "Commit " + run.commit() + (run.dirty() ? ", with uncommitted changes" : ""));
        page.list("What is wrong", diagnosis.objections());
        page.links(run, diagnosis);
        return page.end();
    }

    private void banner(Status verdict, String subject, String counts, Map<MachineKind, Long> kinds, String origin) {
        add(
                "<title>%s: %s - kvbridge</title>\n<header class=\"%s\"><h1>%s: %s</h1>\n",
                verdict, subject, verdict, verdict, subject);
        add(
                "<p>%s</p><p>Results from <b>%s</b> nodes</p><p>%s</p></header>\n",
                counts, FleetResult.describe(kinds), origin);
    }

    private void links(LinkRun run, Diagnosis diagnosis) {
        add(
                "<h2>Links, in GB/s</h2>\n<p>The suite %s of %s, in batches of %s. Pattern: %s. Started %s, on %s nodes. The usual rate is %s GB/s.</p>\n",
                run.suite(),
                run.profile(),
                run.batch(),
                run.pattern(),
                run.startedAt(),
                FleetResult.describe(run.kinds()),
                Spread.show(diagnosis.usual()));
        out.append(new HeatMap(run, diagnosis).html());
    }

    private void speeds(List<Spread> speeds) {
        out.append("<h2>Speed of each node</h2>\n")
                .append(speeds.isEmpty() ? "<p>Nothing was measured.</p>" : "")
                .append("<div class=\"charts\">");
        speeds.forEach(spread -> out.append(SpreadChart.html(spread)));
        out.append("</div>\n");
    }

    private void drift(List<Drift> drifts) {
        out.append("<h2>Drift</h2>\n");
        if (drifts.isEmpty()) {
            out.append("<p>The current reports do not differ in kernel, runtime, drivers or firmware.</p>\n");
            return;
        }
        out.append("<div class=\"scroll\"><table><tr><th>What<th>Version<th>Count<th>Nodes\n");
        for (Drift drift : drifts) {
            for (Drift.Version version : drift.versions()) {
                add(
                        "<tr><td class=\"word\">%s<td class=\"text\">%s<td>%d<td class=\"text\">%s\n",
                        drift.what(), version.version(), version.nodes().size(), some(version.nodes(), NAMED_NODES));
            }
        }
        out.append("</table></div>\n");
    }

    private void nodes(List<FleetResult.Node> nodes) {
        Map<String, List<FleetResult.Node>> groups = nodes.stream()
                .sorted(Comparator.comparing(FleetResult.Node::status))
                .collect(Collectors.groupingBy(
                        node -> node.startedAt().isEmpty()
                                ? "Nodes with no report of their own"
                                : "Nodes: " + node.kind(),
                        LinkedHashMap::new,
                        Collectors.toList()));
        groups.forEach((title, group) -> {
            add(
                    "<h2>%s (%d)</h2>\n<div class=\"scroll\"><table><tr><th>Node<th>Status<th>Started<th>Report\n",
                    title, group.size());
            for (FleetResult.Node node : group) {
                add(
                        "<tr><td class=\"name\">%s<td class=\"%s\">%s<td class=\"word\">%s<td class=\"text\">%s\n",
                        node.host(),
                        node.status() == State.PASS || node.status() == State.NOT_RUN_HARDWARE
                                ? node.status()
                                : Status.FAIL,
                        node.status(),
                        node.startedAt(),
                        node.report());
            }
            out.append("</table></div>\n");
        });
    }

    private void list(String title, List<String> lines) {
        if (!lines.isEmpty()) {
            add("<h2>%s</h2>\n<ul>\n", title);
            lines.forEach(line -> add("<li>%s\n", line));
            out.append("</ul>\n");
        }
    }

    private String end() {
        list("What this page does not show", LIMITS);
        return out.append("</html>\n").toString();
    }

    static String some(List<String> names, int most) {
        return String.join(", ", names.subList(0, Math.min(most, names.size())))
                + (names.size() > most ? ", and " + (names.size() - most) + " more" : "");
    }

    private void add(String template, Object... values) {
        out.append(fill(template, values));
    }
}
