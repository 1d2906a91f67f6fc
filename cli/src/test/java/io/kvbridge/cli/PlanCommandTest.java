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

    @Test
    void aKnownFamilyIsNotAssumed() throws IOException {
        Ran ran = Ran.command("plan --json --model", config(Configs.GROUPED));
        assertFalse(ran.json(0).get("geometryAssumed").asBoolean());
        assertEquals("", ran.err());
    }

    @Test
    void aFieldThatIsNotUnderstoodGivesTheAnswerWithAWarningThatNamesIt() throws IOException {
        Path model = config(Configs.GROUPED.replace("{", "{\"kv_share_factor\": 2,"));
        Ran ran = Ran.command("plan --json --model", model);
        assertEquals(512, ran.json(0).get("kvBytesPerToken").asLong());
        assertTrue(ran.json(0).get("geometryAssumed").asBoolean());
        assertTrue(ran.json(0).get("warnings").get(0).asString().startsWith("kv_share_factor is 2"), ran::toString);
        assertTrue(ran.err().startsWith("kvbridge: warning: kv_share_factor is 2"), ran::toString);
        assertTrue(Ran.command("plan --model", model).out().contains("(assumed"));
    }

    @ParameterizedTest
    @CsvSource({"0.01, recompute", "100, load"})
    void loadingIsNotFreeWhenEveryLayerSlides(String rate, String decision) throws IOException {
        Path model = config("""
                {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8,
                 "sliding_window": 4096, "max_position_embeddings": 32768, "dtype": "bfloat16"}""");
        JsonNode plan = Ran.command("plan --json --tflops 400 --gb-per-second", rate, "--model", model)
                .json(0);
        assertEquals(decision, plan.get("decision").asString());
        assertEquals(
                536_870_912 / (Double.parseDouble(rate) * 1e9),
                plan.get("loadSeconds").asDouble(),
                1e-9);
    }

    @Test
    void aFolderWithNoConfigNamesTheFileThatIsMissing() {
        Ran.command("plan --model", folder).assertOneLine(2, "no such file: " + folder.resolve("config.json"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''                  | is empty",
                "[1]                 | not a JSON object",
                "{\"hidden_size\":   | not valid JSON at line 1",
                "{} {}               | more follows",
                "{\"hidden_size\": 8}| num_hidden_layers",
            })
    void aBrokenConfigIsRefusedWithItsCause(String text, String cause) throws IOException {
        Ran.command("plan --model", config(text)).assertOneLine(2, cause);
    }
}
