package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files in {@code configs/} are published models, cut down to their dimensions. Their sizes are model-labelled. */
class ModelDesignsTest {
    private static ModelGeometry read(String name) throws IOException, URISyntaxException {
        return ModelGeometry.read(
                Path.of(ModelDesignsTest.class.getResource("configs/" + name).toURI()));
    }

    private static ModelGeometry small(String fields) {
        return ModelGeometry.parse(Configs.dense(4, 64, 4, 2, fields));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            # file,                       per token, sliding, window, state
            all-sliding.json,             0,         131072,  4096,   0
            amended-falcon-h1.json,       12288,     0,       0,      2488320
            amended-mistral-params.json,  131072,    0,       0,      0
            deepseek-v3.2.json,           85888,     0,       0,      0
            deepseek-v4-flash.json,       6880,      44032,   128,    12206080
            falcon-h1.json,               12288,     0,       0,      2488320
            fp8-in-sidecar,               163840,    0,       0,      0
            fp8-in-sidecar/config.json,   163840,    0,       0,      0
            fp8-scheme-as-text.json,      131072,    0,       0,      0
            gemma3-27b.json,              81920,     425984,  1024,   0
            gemma4-26b.json,              20480,     204800,  1024,   0
            gemma4-per-layer-config.json, 40960,     102400,  512,    0
            glm-5.2.json,                 95232,     0,       0,      0
            kimi-k3.json,                 27648,     0,       0,      449372160
            llama-3.2-vision.json,        131072,    0,       0,      0
            llama4.json,                  49152,     147456,  8192,   0
            llava-1.5.json,               524288,    0,       0,      0
            longcat-flash.json,           64512,     0,       0,      0
            mimo-v2-flash.json,           23040,     199680,  128,    0
            minimax-m3.json,              137472,    0,       0,      0
            mistral-params.json,          131072,    0,       0,      0
            nemotron-3-ultra.json,        12288,     0,       0,      407961600
            nemotron-super-49b.json,      200704,    0,       0,      0
            """)
    void eachDesignHasItsSizesHereAndAtAPeer(String file, long perToken, long sliding, long window, long state)
            throws Exception {
        ModelGeometry own = read(file);
        for (ModelGeometry model : List.of(own, ModelGeometry.parse(own.config()))) {
            assertEquals(
                    List.of(perToken, sliding, window, state),
                    List.of(
                            model.kvBytesPerToken(),
                            model.slidingBytesPerToken(),
                            (long) model.slidingWindow(),
                            model.stateBytes()));
        }
        // Most of these files name no model_type. Every field that they do have is understood.
        assertEquals(
                List.of(),
                own.warnings().stream()
                        .filter(warning -> !warning.contains("model_type is missing") && !warning.contains("images"))
                        .toList());
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            # 61 x (656 + 132)
            deepseek-v3.2.json,  fp8_ds_mla,          48068
            # 32 x 2 x 8 x (128 + 4)
            mistral-params.json, fp8_per_token_head,  67584
            # 32 x 2 x 8 x (64 + 4)
            mistral-params.json, int4_per_token_head, 34816
            # 32 x 2 x 8 x (64 + 8)
            mistral-params.json, nvfp4,               36864
            """)
    void packedTypesCountTheirScales(String file, String type, long perToken) throws Exception {
        assertEquals(perToken, read(file).withCacheType(type).kvBytesPerToken());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            model_type is missing            | 'vocab_size': 9
            model_type is "llama9"           | 'model_type': 'llama9'
            cla_share_factor is 2            | 'model_type': 'llama', 'cla_share_factor': 2
            num_loops is 4                   | 'model_type': 'llama', 'num_loops': 4
            sparse_config is                 | 'model_type': 'llama', 'sparse_config': {'stride': 16}
            attention_type is "block_sparse" | 'model_type': 'llama', 'attention_type': 'block_sparse'
            n_kv_heads is 1                  | 'model_type': 'llama', 'n_kv_heads': 1
            cross_attention_layers cache     | 'model_type': 'llama', 'cross_attention_layers': [1]
            """)
    void whatIsNotKnownToBeReadRightIsAssumedAndNamed(String warning, String fields) {
        ModelGeometry model = small(fields);
        assertTrue(model.geometryAssumed());
        assertEquals(1, model.warnings().size(), model.warnings()::toString);
        assertTrue(model.warnings().getFirst().startsWith(warning), model.warnings()::toString);
    }

    @Test
    void fieldsAboutOtherThingsRaiseNoDoubt() {
        ModelGeometry model = small("""
                'model_type': 'llama', 'attention_bias': true, 'attention_dropout': 0.1, 'use_cache': true,
                'rope_theta': 500000.0, 'moe_layer_freq': 1, 'sliding_window': null, 'use_cla': false""");
        assertFalse(model.geometryAssumed(), model.warnings()::toString);
    }

    @Test
    void followingTheAdviceOnRecurrentLayersCountsTheirState() {
        String mamba =
                "'mamba_d_state': 4, 'mamba_n_heads': 2, 'mamba_d_head': 8, 'mamba_n_groups': 1, 'mamba_d_conv': 4";
        String advice =
                assertThrows(IllegalArgumentException.class, () -> small(mamba)).getMessage();
        assertTrue(advice.contains("add layer_types, with attention, mamba, or hybrid"), advice);
        ModelGeometry amended = small(mamba + ", " + Configs.layerTypes(1, "attention", "mamba", "mamba", "hybrid"));
        assertEquals(2 * (2 * 2 * 16 * 2), amended.kvBytesPerToken());
        assertEquals(3 * (3 * (16 + 4 + 4) + 2 * 8 * 4) * 2, amended.stateBytes());
    }

    @Test
    void jambaHasAttentionInEveryEighthLayerAndAStateForEachChannel() {
        ModelGeometry model = ModelGeometry.parse(Configs.dense(32, 4096, 32, 8, """
                'model_type': 'jamba', 'attn_layer_period': 8, 'attn_layer_offset': 4, 'mamba_d_state': 16,
                'mamba_d_conv': 4, 'mamba_expand': 2, 'mamba_dt_rank': 256"""));
        assertEquals(LayerKind.FULL, model.layers().get(4));
        assertEquals(4 * 2 * 8 * 128 * 2, model.kvBytesPerToken());
        assertEquals(28 * 8192 * (3 + 16) * 2, model.stateBytes());
        assertEquals(List.of(), model.warnings());
    }

    @Test
    void aModelWithNoAttentionGetsNoAdviceThatCannotWork() {
        String config = Configs.json("{'num_hidden_layers': 4, 'hidden_size': 64, 'state_size': 16}");
        String message = assertThrows(IllegalArgumentException.class, () -> ModelGeometry.parse(config))
                .getMessage();
        assertTrue(message.endsWith("has only recurrent layers"), message);
    }

    @Test
    void aQuantizationFileThatContradictsTheConfigIsRefused(@TempDir Path folder) throws IOException {
        Files.writeString(
                folder.resolve("config.json"),
                Configs.dense(4, 64, 4, 2, "'quantization_config': {'kv_cache_scheme': 'int8'}"));
        Files.writeString(
                folder.resolve("hf_quant_config.json"),
                Configs.json("{'quantization': {'kv_cache_quant_algo': 'FP8'}}"));
        String message = assertThrows(IllegalArgumentException.class, () -> ModelGeometry.read(folder))
                .getMessage();
        assertTrue(message.contains("int8, but hf_quant_config.json gives fp8_e4m3"), message);
    }

    @Test
    void aFolderMayHaveOnlyMistralsParams(@TempDir Path folder) throws Exception {
        Files.writeString(
                folder.resolve("params.json"), read("mistral-params.json").config());
        assertEquals(131_072, ModelGeometry.read(folder).kvBytesPerToken());
    }
}
