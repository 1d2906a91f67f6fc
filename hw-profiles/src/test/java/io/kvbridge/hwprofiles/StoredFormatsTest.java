package io.kvbridge.hwprofiles;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.ProfileReader;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportCheck;
import io.kvbridge.hwprofiles.worker.Cases;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Files of a released version must keep reading. Never edit one: add another. Their machines and results are made up. */
class StoredFormatsTest {
    private static final Path STORED = Path.of("src/test/resources/io/kvbridge/hwprofiles");
    private static final Path REPORT = STORED.resolve("report-v1.json");

    @Test
    void aVersionOneProfileKeepsItsMeaning() {
        JsonNode expected = Json.read(REPORT, 1).required("definition");
        assertKept(expected, Json.MAPPER.valueToTree(profile("profile-v1.json")), "");
    }

    @Test
    void aVersionOneProfileStillFindsItsParentAndItsLists() {
        Profile profile = profile("profile-v1-extending.json");
        assertEquals(List.of("H100"), profile.gpus().identity().get("name"));
        List<String> oneOfEachList = List.of(
                "all/push.empty-views-are-fine",
                "all/read.stalled-drain-is-forced",
                "brief/read.source-cancels.mid-copy",
                "device/device.pointer-classes");
        assertTrue(profile.caseNames().containsAll(oneOfEachList));
        Suite withDefaults = profile.suites().getFirst();
        assertEquals(List.of("local/cma"), withDefaults.outcomePath());
        assertEquals(List.of("host", "host"), withDefaults.places().toList());
    }

    @Test
    void aVersionOneReportKeepsEveryFieldWhenItIsReadAndWritten() {
        assertKept(
                Json.read(REPORT, 1), Json.MAPPER.readTree(Report.read(REPORT).toJson()), "");
    }

    @Test
    void aVersionOnePassStillPassesTheGate() {
        Report report = Report.read(REPORT);
        assertEquals(
                List.of(),
                ReportCheck.objections(
                        report, profile("profile-v1.json"), Samples.COMMIT, report.artifacts(), true, false));
    }

    private static Profile profile(String name) {
        return new ProfileReader(new Cases()).read(STORED.resolve(name).toString());
    }

    /** Later versions may add fields to an object. */
    private static void assertKept(JsonNode stored, JsonNode now, String where) {
        assertEquals(stored.getNodeType(), now.getNodeType(), where);
        if (stored.isObject()) {
            stored.forEachEntry((name, value) -> assertKept(value, now.path(name), where + "/" + name));
        } else if (stored.isArray()) {
            assertEquals(stored.size(), now.size(), where);
            for (int index = 0; index < stored.size(); index++) {
                assertKept(stored.get(index), now.get(index), where + "/" + index);
            }
        } else {
            assertEquals(stored.toString(), now.toString(), where);
        }
    }
}
