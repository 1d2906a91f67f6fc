package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class PlanCommandTest {
    @TempDir
    Path folder;

    private Path config(String text) throws IOException {
        return Files.writeString(folder.resolve("config.json"), text);
    }

    @ParameterizedTest
    @CsvSource({"5.86, load", "5.85, recompute"})
    void theDecisionTurnsAtThePapersBreakEven(String rate, String decision) throws IOException {
        Path model = config("""
                {"num_hidden_layers": 80, "hidden_size": 8192, "num_attention_heads": 64, "num_key_value_heads": 8,
                 "torch_dtype": "bfloat16"}""");
        JsonNode plan = Ran.command(
                        "plan --json --prefix-tokens 8192 --tflops 2496 --gb-per-second", rate, "--model", model)
                .json(0);
        Ran.assertHasReleasedFields("plan", plan);
        assertEquals(327_680, plan.get("kvBytesPerToken").asLong());
        assertEquals(5.859375, plan.get("breakEvenGbPerSecond").asDouble(), 1e-12);
        assertEquals(decision, plan.get("decision").asString());
    }

    @Test
    void withoutABandwidthThereIsNoDecision() {
        assertFalse(Ran.command("plan --json --tflops 100").json(0).has("decision"));
    }

    @Test
    void slidingLayersAreShownApartAndAnAssumedTypeIsSaid() throws IOException {
        Path model = config(Configs.SLIDING);
        JsonNode plan = Ran.command("plan --json --model", model).json(0);
        assertEquals(128, plan.get("kvBytesPerToken").asLong());
        assertEquals(128, plan.get("slidingBytesPerToken").asLong());
        assertTrue(plan.get("kvDtypeAssumed").asBoolean());
        assertTrue(Ran.command("plan --model", model).out().contains("16 bits are assumed"));
    }

    @Test
    void aFolderStandsForItsConfigAndTheCacheTypeCanBeChanged() throws IOException {
        config("\uFEFF\r\n" + Configs.GROUPED.replace("\n", "\r\n\r\n"));
        assertEquals(
                256,
                Ran.command("plan --json --kv-dtype FP8 --model", folder)
                        .json(0)
                        .get("kvBytesPerToken")
                        .asLong());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''                  | is empty",
                "[1]                 | not a JSON object",
                "{\"hidden_size\":   | line 1 is not valid JSON",
                "{} {}               | more follows",
                "{\"hidden_size\": 8}| num_hidden_layers",
            })
    void aBrokenConfigIsRefusedWithItsCause(String text, String cause) throws IOException {
        Ran.command("plan --model", config(text)).assertOneLine(2, cause);
    }
}
