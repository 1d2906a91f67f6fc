package io.kvbridge.hwprofiles.fleet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.Samples;
import io.kvbridge.hwprofiles.fleet.FleetResult.State;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.MachineKind;
import io.kvbridge.hwprofiles.report.MaxAge;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportCheck;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.node.ObjectNode;

/** Fleets of made-up reports, each a changed copy of the one that release 0.1.0 stored. */
class FleetCheckTest {
    private static final Path STORED = Path.of("src/test/resources/io/kvbridge/hwprofiles");
    private static final Report RELEASED = Report.read(STORED.resolve("report-v1.json"));
    private static final Instant NOW = Instant.parse("2026-06-01T00:00:00Z");
    private static final String RUDE = "<img src=x onerror=alert(1)>";

    @TempDir
    Path folder;

    private Optional<LinkRun> links = Optional.empty();
    private boolean allowDrift;

    @Test
    void eachFaultIsNamedAndNothingElse() throws IOException {
        sound("a", "b", "c");
        store("copy", "a", _ -> {});
        store("old", "old", report -> report.put("startedAt", "2026-05-30T00:00:00Z"));
        store("early", "early", report -> report.put("startedAt", "2026-06-02T00:00:00Z"));
        store("failed", "failed", report -> report.put("verdict", "FAIL"));
        store("slow", "slow", report -> rate(report, 0.01));
        store("drifted", "drifted", report -> environment(report).put("nvidiaDriver", "1.0"));
        store("torn", "torn", _ -> {});
        Files.writeString(folder.resolve("torn/report.json"), "{\"version\": 1, ");
        store("stranger", "stranger", report -> report.put("verdict", "FAIL"));

        FleetResult fleet =
                check("A", "b.example.org", "c", "copy", "old", "early", "failed", "slow", "drifted", "torn", "absent");

        assertEquals(
                Map.of(
                        "copy",
                        State.COPIED,
                        "old",
                        State.STALE,
                        "early",
                        State.STALE,
                        "failed",
                        State.FAILED,
                        "slow",
                        State.SLOW,
                        "drifted",
                        State.DRIFTED,
                        "torn",
                        State.FAILED,
                        "absent",
                        State.MISSING),
                faults(fleet));
        assertEquals(8, fleet.objections().size());
        assertEquals(List.of("absent"), fleet.missing());
        assertFalse(fleet.accepted());
    }

    @Test
    void aCopyIsFoundWithNoListOfHosts() throws IOException {
        sound("b");
        store("a", "b", _ -> {});
        store("run-1", "c", _ -> {});
        store("run-2", "c", _ -> {});
        assertEquals(Map.of("a", State.COPIED, "run-2", State.COPIED), faults(check()));
    }

    @Test
    void theNewestRunOfTheProfileCountsAndAnEarlierFailureIsNoted() throws IOException {
        store("a/first", "a", report -> report.put("verdict", "FAIL").put("startedAt", "2026-05-31T01:00:00Z"));
        store("a/second", "a", _ -> {});
        store("a/other", "a", report -> report.put("profile", "other").put("startedAt", "2026-05-31T23:00:00Z"));
        Files.move(store("b", "b", _ -> {}), folder.resolve("b.json"));
        Files.copy(STORED.resolve("profile-v1.json"), folder.resolve("profile.json"));

        FleetResult fleet = check();
        assertTrue(fleet.accepted(), fleet::toString);
        assertEquals(2, fleet.nodes().size());
        assertTrue(fleet.notes().contains("a also has a run that failed: a/first/report.json."));
    }

    @Test
    void anEmptyFolderIsRefused() {
        assertEquals(List.of("the folder holds no report"), check().objections());
    }

    @Test
    void kindsAreCountedAndComparedApart() throws IOException {
        sound("a", "b", "c");
        store("guest", "guest", report -> environment(rate(report, 0.01)).put("hypervisor", "yes"));
        store("pod-1", "pod-1", report -> environment(rate(report, 0.01)).put("bootId", "shared"));
        store("pod-2", "pod-2", report -> environment(rate(report, 0.01)).put("bootId", "shared"));
        store("released", "released", report -> environment(report).remove("hypervisor"));
        store("double", "double", report -> report.put("simulated", true).put("verdict", "NOT_RUN_HARDWARE"));

        FleetResult fleet = check();
        assertEquals("3 physical, 3 virtual, 1 simulated, 1 unknown", FleetResult.describe(fleet.kinds()));
        assertEquals(Map.of("double", State.NOT_RUN_HARDWARE), faults(fleet));
    }

    @Test
    void firmwareDriftIsShownEvenWhenItIsAllowed() throws IOException {
        for (String name : List.of("a", "b", "c")) {
            store(
                    name,
                    name,
                    report -> report.withArray("/machine/rdma")
                            .addPOJO(new Machine.FoundNic(
                                    "mlx5_0", "mlx5_core", name.equals("b") ? "28.1" : "28.2", false, false)));
        }
        assertEquals(List.of("b: its mlx5_core firmware is 28.1, where 2 of 3 nodes have 28.2"), check().objections());
        allowDrift = true;
        assertTrue(check().accepted());
        assertTrue(FleetPage.of(check(), links, 0.6).contains("28.1"));
    }

    @Test
    void storedLinksAreJudgedAndMustBeOfThisCommit() throws IOException {
        sound("a", "b", "c");
        links = Optional.of(LinkRun.read(STORED.resolve("links-v1.json")));
        assertEquals(
                List.of("the link from a to b: 0.500 GB/s, where 4.00 is usual; both nodes do well with others"),
                check().objections());

        Path other = Files.writeString(
                folder.resolve(LinkRun.JSON),
                Files.readString(STORED.resolve("links-v1.json"))
                        .replace(Samples.COMMIT, "f")
                        .replace("05-31", "05-01"));
        links = Optional.of(LinkRun.read(other));
        assertTrue(check().objections().getFirst().matches("links.json: it is for the commit f, .*stale.*"));
    }

    @Test
    void aHostNameWithMarkupStaysText() throws IOException {
        sound("a", "b");
        store("c", RUDE, report -> environment(rate(report, 0.01)).put("kernel", RUDE));
        links = Optional.of(new LinkRun(
                1,
                RUDE,
                RUDE,
                RUDE,
                RUDE,
                RUDE,
                false,
                false,
                RUDE,
                1,
                List.of(
                        new LinkRun.Node("a", MachineKind.VIRTUAL, ""),
                        new LinkRun.Node(RUDE, MachineKind.VIRTUAL, "")),
                List.of(new LinkRun.Link("a", RUDE, 0, RUDE, RUDE), new LinkRun.Link(RUDE, "a", 1, RUDE, ""))));

        String page = FleetPage.of(check(), links, 0.6);
        assertTrue(page.contains("&#60;img src=x")
                && page.contains("class=\"heat\"")
                && page.contains("<circle class=\"slow\""));
        assertFalse(page.contains("<img") || page.contains("NaN"));
    }

    @Test
    void aReleasedReportBelongsToTheHostAmongItsFacts() throws IOException {
        Path file = store("a", "unused", report -> {
            report.remove("host");
            environment(report).put("host", "a");
        });
        assertEquals("a", Report.read(file).host());
    }

    private void sound(String... names) throws IOException {
        for (String name : names) {
            store(name, name, _ -> {});
        }
    }

    private Path store(String under, String host, Consumer<ObjectNode> change) throws IOException {
        ObjectNode report = Json.MAPPER.valueToTree(RELEASED);
        report.put("host", host).put("startedAt", "2026-05-31T12:00:00Z");
        environment(report).put("bootId", host).put("hypervisor", "no");
        report.withArray("/machine/rdma").removeAll();
        report.withObject("/definition/rdma").put("count", 0);
        change.accept(report);
        return Files.writeString(
                Files.createDirectories(folder.resolve(under)).resolve("report.json"), report.toString());
    }

    private static ObjectNode environment(ObjectNode report) {
        return report.withObject("/machine/environment");
    }

    private static ObjectNode rate(ObjectNode report, double gbPerSecond) {
        report.get("cases")
                .valueStream()
                .filter(result -> result.at("/evidence/gbPerSecond").asDouble() > 0)
                .forEach(result -> result.withObject("/evidence").put("gbPerSecond", gbPerSecond));
        return report;
    }

    private FleetResult check(String... hosts) {
        return FleetCheck.of(
                folder,
                links,
                new FleetCheck.Terms(
                        RELEASED.profile(),
                        Samples.COMMIT,
                        report -> ReportCheck.objections(
                                report, report.definition(), Samples.COMMIT, RELEASED.artifacts(), true, false),
                        Stream.of(hosts).map(name -> new Host(name, "")).toList(),
                        Optional.of(new MaxAge(Duration.ofHours(24), NOW)),
                        0.6,
                        false,
                        allowDrift));
    }

    private static Map<String, State> faults(FleetResult fleet) {
        return fleet.nodes().stream()
                .filter(node -> node.status() != State.PASS)
                .collect(Collectors.toMap(FleetResult.Node::host, FleetResult.Node::status));
    }
}
