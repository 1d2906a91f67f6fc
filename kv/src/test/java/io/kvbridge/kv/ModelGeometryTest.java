package io.kvbridge.kv;

import static io.kvbridge.kv.LayerKind.FULL;
import static io.kvbridge.kv.LayerKind.SLIDING;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModelGeometryTest {
    static Stream<Arguments> published() {
        return Stream.of(
                arguments(131_072, 0, 0, Configs.LLAMA_8B),
                arguments(327_680, 0, 0, Configs.LLAMA_70B),
                arguments(192_512, 0, 0, Configs.QWEN3_FP8_WEIGHTS),
                arguments(147_456, 0, 0, Configs.QWEN3_VL),
                arguments(70_272, 0, 0, Configs.DEEPSEEK_V3),
                arguments(24_576, 24_576, 0, Configs.GPT_OSS),
                arguments(65_536, 0, 48 * (10_240 * 3 * 2 + 48 * 128 * 128 * 4), Configs.QWEN35),
                arguments(40_960, 0, 54 * (20_480 * 3 * 2 + 256 * 64 * 256 * 2), Configs.NEMOTRON_H));
    }

    @ParameterizedTest(name = "{0} bytes a token")
    @MethodSource("published")
    void publishedModelsHaveTheirKnownSizes(long perToken, long sliding, long state, String config) {
        ModelGeometry model = ModelGeometry.parse(config);
        assertEquals(perToken, model.kvBytesPerToken());
        assertEquals(sliding, model.slidingBytesPerToken());
        assertEquals(state, model.stateBytes());
    }

    @Test
    void aBomCrlfAndBlankLinesChangeNothing(@TempDir Path folder) throws IOException {
        String saved = "\uFEFF\r\n" + Configs.NEMOTRON_H.replace("\n", "\r\n\r\n") + "\r\n\r\n";
        String clean =
                CacheLayout.of(ModelGeometry.parse(Configs.NEMOTRON_H), 16).tag();
        Path file = Files.writeString(folder.resolve("config.json"), saved);
        assertEquals(clean, CacheLayout.of(ModelGeometry.read(file), 16).tag());
        assertEquals(clean, CacheLayout.of(ModelGeometry.parse(saved), 16).tag());
    }

    @Test
    void withoutKvHeadsEveryHeadIsCached() {
        ModelGeometry model = parse("{'n_layer': 12, 'n_embd': 768, 'n_head': 12, 'num_key_value_heads': null}");
        assertEquals(12, model.kvHeads());
        assertEquals(64, model.headDimension());
        assertTrue(model.cacheTypeAssumed());
        assertEquals(12 * 2 * 768 * 2, model.kvBytesPerToken());
    }

    @Test
    void multiQueryAttentionHasOneHead() {
        assertEquals(1, small("'multi_query': true").kvHeads());
        assertEquals(
                2,
                small("'multi_query': true, 'new_decoder_architecture': true").kvHeads());
    }

    @Test
    void theTypeOfTheOuterConfigHoldsForTheNestedOne() {
        String inner = Configs.dense(4, 64, 4, 2, "");
        assertEquals(
                4,
                parse("{'torch_dtype': 'Float32', 'text_config': " + inner + "}")
                        .bytesPerValue());
    }

    @Test
    void anFp8CacheHalvesKeysAndValuesButNotTheState() {
        ModelGeometry model = ModelGeometry.parse(Configs.QWEN35);
        ModelGeometry fp8 = model.withCacheType("FP8");
        assertEquals(32_768, fp8.kvBytesPerToken());
        assertEquals(model.stateBytes(), fp8.stateBytes());
        assertSame(model, model.withCacheType("auto"));
        assertEquals(
                "fp8_e4m3",
                small("'quantization_config': {'kv_cache_scheme': {'num_bits': 8, 'type': 'float'}}")
                        .cacheType());
    }

    @Test
    void slidingLayersFollowEachConvention() {
        assertEquals(
                List.of(SLIDING, SLIDING, SLIDING, SLIDING),
                small("'sliding_window': 8").layers());
        assertEquals(
                List.of(SLIDING, FULL, SLIDING, FULL),
                small("'sliding_window': 8, 'sliding_window_pattern': 2").layers());
        assertEquals(
                List.of(FULL, FULL, FULL, SLIDING),
                small("'sliding_window': 8, 'use_sliding_window': true, 'max_window_layers': 3")
                        .layers());
        assertEquals(
                0, small("'sliding_window': 8, 'use_sliding_window': false").slidingWindow());
        assertEquals(
                0, small("'sliding_window': 64, 'max_position_embeddings': 32").slidingWindow());
    }

    @ParameterizedTest
    @ValueSource(strings = {"hidden_size", "num_attention_heads", "linear_value_head_dim"})
    void aMissingDimensionIsRefusedByName(String field) {
        String config = "{'text_config': " + Configs.QWEN35.replace(field, "other") + "}";
        assertRefused("text_config." + field + " is missing", config);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            layer_types has an unknown kind    | 'layer_types': ['attention', 'attention', 'conv', 'attention']
            layer_types names 1 layers         | 'layer_types': ['full_attention']
            hybrid_override_pattern has an     | 'hybrid_override_pattern': '**X*'
            sliding_window is missing          | 'layer_types': ['sliding_attention', 'mlp', 'mlp', 'mlp']
            which layers slide                 | 'sliding_window': 8, 'cache_implementation': 'hybrid'
            mamba_d_state is 16                | 'mamba_d_state': 16
            qk_rope_head_dim is missing        | 'kv_lora_rank': 512
            head_dim is 0                      | 'head_dim': 0
            head_dim is 1.5                    | 'head_dim': 1.5
            head_dim is "16"                   | 'head_dim': '16'
            head_dim is 4294967312             | 'head_dim': 4294967312
            head_dim is Infinity               | 'head_dim': Infinity
            torch_dtype is "a\\nb"             | 'torch_dtype': 'a\\nb'
            kv_cache_scheme.num_bits is 4      | 'quantization_config': {'kv_cache_scheme': {'num_bits': 4}}
            """)
    void whatCannotBeKnownIsRefusedByName(String message, String fields) {
        assertRefused(message, Configs.dense(4, 64, 4, 2, fields));
    }

    @Test
    void whatIsNoConfigIsRefused() {
        assertRefused("not a JSON object", "");
        assertRefused("not a JSON object", "[1]");
        assertRefused("not valid JSON at line 2", "{'a': 1,\n'b': [");
        assertRefused("over a limit", "{'a': " + "[".repeat(100_000));
        assertRefused("goes on after", "{} {}");
        assertRefused("16 MiB", " ".repeat(17 << 20));
    }

    private static void assertRefused(String message, String config) {
        String actual = assertThrows(IllegalArgumentException.class, () -> parse(config))
                .getMessage();
        assertTrue(actual.contains(message), actual);
    }

    private static ModelGeometry small(String fields) {
        return parse(Configs.dense(4, 64, 4, 2, fields));
    }

    private static ModelGeometry parse(String singleQuoted) {
        return ModelGeometry.parse(Configs.json(singleQuoted));
    }
}
