package io.kvbridge.hwprofiles.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.profile.ProfileReader;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Judge;
import io.kvbridge.hwprofiles.report.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How the report of an engine's check is judged. The reports here are made up. */
class EngineCasesTest {
    private static final Suite SUITE =
            new ProfileReader(new Cases()).read("b200-vllm").suites().getFirst();

    @Test
    void itPassesIfEveryCasePassedOnEnoughGpus() {
        Event.Finished end = EngineCases.judge(SUITE, "engine.vllm-store", """
                {"version": "1.2", "model": "m", "gpus": 8, "cases": [{"name": "a", "status": "PASS"}]}""", 0);
        assertEquals("1 cases passed on vLLM 1.2 with the model m", end.detail());
        assertEquals(
                Status.PASS,
                new Judge(false)
                        .judge(SUITE, end.name(), end.ending(), end.detail(), 1, end.evidence())
                        .status());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            usage: checks                                                         | 2 | no report
            {"gpus": 2, "cases": []}                                              | 0 | after 0 cases
            {"gpus": 2, "cases": [{"name": "a", "status": "PASS"}]}               | 1 | exited with 1
            {"gpus": 0, "cases": [{"name": "a", "status": "PASS"}]}               | 0 | had 0 GPUs, not 2
            {"gpus": 2, "cases": [{"name": "a", "status": "NOT_RUN_HARDWARE"}]}   | 0 | a: NOT_RUN_HARDWARE
            """)
    void anythingElseFails(String report, int exit, String message) {
        String failure = assertThrows(
                        AssertionError.class, () -> EngineCases.judge(SUITE, "engine.vllm-store", report, exit))
                .getMessage();
        assertTrue(failure.contains(message), failure);
    }
}
