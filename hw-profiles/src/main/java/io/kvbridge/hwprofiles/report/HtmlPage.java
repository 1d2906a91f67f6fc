package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report as one page that loads nothing and runs no script. */
public final class HtmlPage {
    /** The start of any page, with the style that all share. */
    public static final String HEAD = """
            <!DOCTYPE html>
            <html lang="en"><meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <style>
            :root { color-scheme: light dark; --rule: #8884; --quiet: light-dark(#555, #aaa); }
            body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 1.5rem auto; padding: 0 1rem; }
            .PASS { color: light-dark(#116329, #56d364); } .FAIL { color: light-dark(#b3261e, #ff7b72); }
            .NOT_RUN_HARDWARE { color: light-dark(#855600, #e3b341); }
            header { border-left: .5rem solid; padding: .1rem 1rem; background: #8881; }
            header p { color: CanvasText; margin: .4rem 0; } h1 { margin: .4rem 0; font-size: 1.6rem; }
            h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem; } summary { cursor: pointer; padding: .2rem 0; }
            table { border-collapse: collapse; width: 100%; font-size: 14px; }
            th, td { text-align: left; vertical-align: top; padding: .25rem .7rem .25rem 0; border-top: 1px solid var(--rule); }
            h1, p, .text, .facts td { overflow-wrap: anywhere; } .facts th { width: 30%; font-weight: 500; }
            .numbers :is(td, th):not(:first-child) { text-align: right; } .scroll { overflow-x: auto; }
            .text { min-width: 14rem; } .word { white-space: nowrap; }
            pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #8881; padding: .6rem; font-size: 12px; }
            .charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); gap: 1.5rem 2.5rem; }
            figure { margin: 0; } svg text { font-size: 12px; fill: var(--quiet); }
            svg path, svg circle { fill: none; stroke-width: 2; } svg .grid { stroke: var(--rule); stroke-width: 1; }
            .measured { stroke: light-dark(#0b62c4, #6cb6ff); } .baseline { stroke: var(--quiet); }
            .floor { stroke: light-dark(#c2570c, #f0883e); } path.floor { stroke-dasharray: 2 3; }
            path.baseline { stroke-dasharray: 7 4; }
            </style>
            """;

    private final Report report;
    private final StringBuilder out = new StringBuilder(HEAD);

    private HtmlPage(Report report) {
        this.report = report;
    }

    static String of(Report report) {
        HtmlPage page = new HtmlPage(report);
        page.verdict();
        page.speed();
        page.cases();
        page.limits();
        page.machine("Machine", report.machine());
        page.machine("Peer node", report.peer());
        page.provenance();
        return page.out.append("</html>\n").toString();
    }

    private void verdict() {
        String title = report.verdict() + ": " + report.profile() + (report.simulated() ? " (simulated)" : "");
        add("<title>%s on %s - kvbridge qualify</title>\n", title, report.host());
        add("<header class=\"%s\"><h1>%s</h1><p>%s</p>\n", report.verdict(), title, report.reason());
        add("<p>Host <b>%s</b>, started <b>%s</b></p>\n", report.host(), report.startedAt());
        add("<p>%s. Took %.0f s.</p>\n", report.summary(), report.seconds());
        add(
                "<p>Commit <code>%s</code><b>%s</b></p></header>\n<p>%s</p>\n",
                report.commit(),
                report.dirty() ? ", with uncommitted changes" : "",
                report.definition().description());
    }

    private void speed() {
        List<CaseResult> all = Stream.concat(report.cases().stream(), report.knownGaps().stream())
                .toList();
        String charts = report.definition().suites().stream()
                .map(suite -> new SpeedChart(suite, all).html())
                .collect(Collectors.joining());
        out.append("<h2>Speed</h2>\n")
                .append(
                        charts.isEmpty()
                                ? "<p>Nothing was measured.</p>\n"
                                : "<div class=\"charts\">" + charts + "</div>\n");
    }

    private void cases() {
        out.append("<h2>Cases</h2>\n");
        Map<String, List<CaseResult>> suites = report.cases().stream()
                .collect(Collectors.groupingBy(
                        result -> result.name().split("/", 2)[0], LinkedHashMap::new, Collectors.toList()));
        suites.forEach((name, results) -> {
            Map<Status, Long> counts = results.stream()
                    .collect(Collectors.groupingBy(CaseResult::status, TreeMap::new, Collectors.counting()));
            add("<details%s><summary><b>%s</b>", counts.containsKey(Status.FAIL) ? " open" : "", name);
            counts.forEach((status, count) -> add(" &nbsp;<span class=\"%s\">%d %s</span>", status, count, status));
            out.append("</summary>\n");
            table(results.stream()
                    .sorted(Comparator.comparing(result -> result.status() != Status.FAIL))
                    .toList());
            out.append("</details>\n");
        });
        if (!report.knownGaps().isEmpty()) {
            out.append("<h2>Known gaps</h2>\n<p>These failed as the profile expects. None counts as a pass.</p>\n");
            table(report.knownGaps());
        }
    }

    private void table(List<CaseResult> results) {
        out.append("<div class=\"scroll\"><table><tr><th>Case<th>Status<th>Path<th>Devices<th>Seconds<th>Detail\n");
        for (CaseResult result : results) {
            Evidence seen = result.evidence();
            String[] lines = result.detail().split("\n", 2);
            add(
                    "<tr><td class=\"text\">%s<td class=\"%s\">%s<td class=\"word\">%s<td>%s<td>%.1f<td class=\"text\">%s\n",
                    result.name(),
                    result.status(),
                    result.status(),
                    String.join(", ", seen.paths()),
                    seen.sources().isEmpty()
                            ? ""
                            : String.join(", ", seen.sources()) + "\u00a0→\u00a0"
                                    + String.join(", ", seen.destinations()),
                    result.seconds(),
                    lines[0]);
            if (lines.length > 1) {
                add("<details><summary>Output</summary><pre>%s</pre></details>\n", lines[1]);
            }
        }
        out.append("</table></div>\n");
    }

    private void limits() {
        out.append("<h2>What this run does not prove</h2>\n<ul>\n");
        report.notProven().forEach(line -> add("<li>%s\n", line));
        out.append("</ul>\n");
    }

    private void machine(String title, Machine machine) {
        if (machine.equals(Machine.UNKNOWN)) {
            return;
        }
        add("<h2>%s</h2>\n<table class=\"facts\">\n", title);
        machine.environment().forEach(this::fact);
        for (Machine.FoundGpu gpu : machine.gpus()) {
            String identity = gpu.identity().entrySet().stream()
                    .map(entry -> entry.getKey() + " " + entry.getValue())
                    .collect(Collectors.joining(", "));
            fact(gpu.place(), (gpu.simulated() ? "simulated: " : "") + identity);
        }
        for (Machine.FoundNic nic : machine.rdma()) {
            fact(nic.name(), nic.driver() + ", firmware " + nic.firmware() + (nic.active() ? ", active" : ", down"));
        }
        machine.paths().stream()
                .map(path -> Map.entry(path.path(), (path.simulated() ? "simulated: " : "") + path.reason()))
                .distinct()
                .forEach(path -> fact("path " + path.getKey(), path.getValue()));
        out.append("</table>\n");
    }

    private void provenance() {
        out.append("<h2>Artifacts (SHA-256)</h2>\n<table class=\"facts\">\n");
        report.artifacts().forEach(file -> add("<tr><th>%s<td><code>%s</code>\n", file.name(), file.sha256()));
        out.append("</table>\n<h2>Commands</h2>\n");
        for (Report.Command command : report.commands()) {
            add(
                    "<details><summary>%s: %s</summary><pre>%s</pre><pre>%s</pre></details>\n",
                    command.log(),
                    command.ending(),
                    String.join(" ", command.words()),
                    command.output().isEmpty() ? "(no output)" : command.output());
        }
    }

    private void fact(String name, String value) {
        add("<tr><th>%s<td>%s\n", name, value);
    }

    private void add(String template, Object... values) {
        out.append(fill(template, values));
    }
}
