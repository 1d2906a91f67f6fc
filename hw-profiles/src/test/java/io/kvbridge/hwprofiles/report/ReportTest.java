package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.Samples.COMMIT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.Samples;
import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.Element;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

class ReportTest {
    private static final String RUDE = "</pre><script>alert('x')</script> & \"%s\" \u001b[31m";
    private static final Suite SUITE =
            Samples.suite(List.of("a"), List.of(new Suite.Floor(16, 4096, "socket", 0.5)), List.of());
    private static final Profile PROFILE = Samples.profile(Samples.TWO_H200, SUITE);

    @TempDir
    Path folder;

    private Path jars;
    private Report passed;

    @BeforeEach
    void store() throws IOException {
        jars = Files.createDirectory(folder.resolve("lib"));
        Files.writeString(jars.resolve("core.jar"), "abc");
        Files.writeString(jars.resolve("tcp.jar"), "def");
        passed = report(Ending.CHECKS_PASSED);
    }

    @Test
    void anArtifactIsItsSha256() {
        assertEquals(
                new Artifact("core.jar", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
                passed.artifacts().getFirst());
    }

    @Test
    void aPassForThisCommitAndTheseArtifactsHolds() {
        assertEquals("", objections(passed));
    }

    @Test
    void aReportForAnotherCommitIsRefused() {
        assertTrue(objections(edited("", "commit", "f".repeat(40))).contains("for the commit ffff"));
    }

    @Test
    void aReportForAChangedAddedOrRemovedArtifactIsRefused() throws IOException {
        Files.writeString(jars.resolve("tcp.jar"), "deg");
        assertTrue(objections(passed).contains("tcp.jar with SHA-256"));
        Files.delete(jars.resolve("tcp.jar"));
        assertTrue(objections(passed).contains("tcp.jar, which is not among those given"));
        Files.delete(jars.resolve("core.jar"));
        assertFalse(ReportCheck.objections(passed, PROFILE, COMMIT, List.of(), false, false)
                .isEmpty());
    }

    @Test
    void aDirtyTreeIsRefusedUnlessAllowed() {
        Report dirty = edited("", "dirty", true);

        assertTrue(objections(dirty).contains("uncommitted"));
        assertEquals(List.of(), ReportCheck.objections(dirty, PROFILE, COMMIT, Artifact.under(jars), true, true));
    }

    @Test
    void aWeakerProfileOfTheSameNameIsRefused() {
        assertTrue(objections(edited("/definition/suites/0/speed/0", "floor", 0.01))
                .contains("another definition"));
        assertTrue(objections(edited("", "profile", "cpu")).contains("for the profile cpu"));
    }

    @Test
    void aVerdictThatItsOwnReportDoesNotBearOutIsRefused() {
        assertTrue(objections(edited("/cases/0", "status", "FAIL")).contains("the cases do not"));
        assertTrue(objections(edited("", "cases", List.of())).contains("has no result"));
        assertTrue(objections(edited("/cases/0/evidence", "paths", List.of("rdma")))
                .contains("not tcp alone"));
        assertTrue(objections(edited("/cases/0/evidence", "simulated", true)).contains("test double"));
        assertTrue(objections(edited("/cases/1/evidence", "ratio", 0.4)).contains("too slow"));
        assertTrue(objections(edited("/machine/gpus/1", "simulated", true)).contains("does not fit"));
        assertTrue(objections(edited("", "simulated", true)).contains("simulated"));
        assertTrue(objections(report(Ending.CHECK_FAILED)).startsWith("the verdict is FAIL"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "version" : 1      | "version" : 2        | its version is 2
            "verdict" : "PASS" | "verdict" : "pass"   | not a qualification report
            "dirty" : false,   | ''                   | dirty
            "cases" : [        | "cases" : [ null,    | holds a null
            "dirty" : false    | "dirty" : false,,    | not valid JSON at line 8
            """)
    void aDamagedReportIsBadInput(String good, String bad, String message) throws IOException {
        Path file = Files.writeString(folder.resolve("r.json"), passed.toJson().replace(good, bad));

        String refusal =
                assertThrows(BadInputException.class, () -> Report.read(file)).getMessage();
        assertTrue(refusal.contains(message), refusal);
    }

    @Test
    void thePageIsSelfContainedAndKeepsTextText() {
        String page = HtmlPage.of(report(Ending.CHECK_FAILED));

        assertTrue(page.contains("<h1>FAIL: sample</h1>") && page.contains("<svg") && page.contains("16 × 4 KiB"));
        assertTrue(page.contains("&#60;script&#62;"));
        for (String forbidden : List.of("<script", "src=", "href=", "url(", "NaN", "\u001b")) {
            assertFalse(page.contains(forbidden), forbidden);
        }
    }

    @Test
    void junitXmlParsesAndIsGreenOnlyForAPass() throws Exception {
        Element failed = junit(report(Ending.CHECK_FAILED));
        Element failure = (Element) failed.getElementsByTagName("failure").item(0);

        assertEquals(RUDE.replace('\u001b', '\ufffd'), failure.getAttribute("message"));
        assertEquals(
                Integer.toString(failed.getElementsByTagName("testcase").getLength()), failed.getAttribute("tests"));
        assertEquals("0", junit(passed).getAttribute("errors"));
        assertEquals("1", junit(edited("", "verdict", "NOT_RUN_HARDWARE")).getAttribute("errors"));
    }

    @Test
    void anEarlierPassDoesNotSurviveTheStartOfARun() throws IOException {
        new ReportFolder(folder).write(passed);
        assertFalse(Files.exists(new ReportFolder(folder).resolve(ReportFolder.JSON)));
    }

    private Element junit(Report report) throws Exception {
        new ReportFolder(folder).write(report);
        return DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(folder.resolve(ReportFolder.XML).toFile())
                .getDocumentElement();
    }

    private String objections(Report report) {
        return String.join("; ", ReportCheck.objections(report, PROFILE, COMMIT, Artifact.under(jars), true, false));
    }

    private Report edited(String pointer, String field, Object value) {
        JsonNode root = Json.MAPPER.valueToTree(passed);
        ((ObjectNode) root.at(pointer)).set(field, Json.MAPPER.valueToTree(value));
        return Json.MAPPER.treeToValue(root, Report.class);
    }

    private Report report(Ending ending) {
        Judge judge = new Judge(false);
        judge.judge(SUITE, "a", ending, RUDE, 1, Samples.TCP);
        judge.judge(SUITE, "speed-16x4096", Ending.CHECKS_PASSED, "", 1, Samples.TCP.withSpeed(3, 4, 0.75));
        List<CaseResult> cases = judge.cases(PROFILE.caseNames(), Status.PASS, "");
        Verdict verdict = Verdict.of(PROFILE, cases, List.of());
        return new Report(
                Report.VERSION,
                verdict.status(),
                verdict.reason(),
                PROFILE.name(),
                RUDE,
                COMMIT,
                false,
                false,
                "2026-01-01T00:00:00Z",
                2,
                Artifact.under(jars),
                cases,
                List.of(),
                Samples.machine(Samples.h200(0), Samples.h200(1)),
                Machine.UNKNOWN,
                List.of(RUDE),
                List.of(new Report.Command(List.of(RUDE), "exit 0", "logs/a.log", RUDE)),
                PROFILE);
    }
}
