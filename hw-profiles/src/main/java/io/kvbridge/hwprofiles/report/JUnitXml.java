package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.report.Markup.fill;

import java.util.LinkedHashMap;
import java.util.Map;

/** A report in the form that CI servers display. */
final class JUnitXml {
    private JUnitXml() {}

    static String of(Report report) {
        StringBuilder cases = new StringBuilder();
        report.cases().forEach(result -> cases.append(testCase(report, result, element(result.status()))));
        report.knownGaps().forEach(result -> cases.append(testCase(report, result, "skipped")));
        // A CI server shows a suite as green if all its cases are skipped, so the verdict gets a case too.
        boolean passed = report.verdict() == Status.PASS;
        CaseResult verdict = CaseResult.of("run/verdict", report.verdict(), report.verdict() + ": " + report.reason());
        if (!passed) {
            cases.append(testCase(report, verdict, "error"));
        }
        StringBuilder xml = new StringBuilder("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml.append(fill(
                "<testsuite name=\"kvbridge qualify %s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\""
                        + " time=\"%.3f\" timestamp=\"%s\">\n  <properties>\n",
                report.profile(),
                report.cases().size() + report.knownGaps().size() + (passed ? 0 : 1),
                report.count(Status.FAIL),
                passed ? 0 : 1,
                report.count(Status.NOT_RUN_HARDWARE) + report.knownGaps().size(),
                report.seconds(),
                report.startedAt()));
        Map<String, Object> properties = new LinkedHashMap<>();
        properties.put("verdict", report.verdict());
        properties.put("commit", report.commit());
        properties.put("dirty", report.dirty());
        properties.put("simulated", report.simulated());
        report.artifacts().forEach(artifact -> properties.put("sha256." + artifact.name(), artifact.sha256()));
        properties.forEach(
                (name, value) -> xml.append(fill("    <property name=\"%s\" value=\"%s\"/>\n", name, value)));
        return xml.append("  </properties>\n")
                .append(cases)
                .append("</testsuite>\n")
                .toString();
    }

    private static String element(Status status) {
        return switch (status) {
            case PASS -> "";
            case FAIL -> "failure";
            case NOT_RUN_HARDWARE -> "skipped";
        };
    }

    private static String testCase(Report report, CaseResult result, String element) {
        int slash = result.name().indexOf('/');
        String open = fill(
                "  <testcase classname=\"%s.%s\" name=\"%s\" time=\"%.3f\"",
                report.profile(),
                result.name().substring(0, slash),
                result.name().substring(slash + 1),
                result.seconds());
        return element.isEmpty()
                ? open + "/>\n"
                : open + fill(">\n    <%s message=\"%s\"/>\n  </testcase>\n", element, result.detail());
    }
}
