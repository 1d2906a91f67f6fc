package io.kvbridge.kv;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Works out each layer's kind from whichever of the published conventions a config uses. */
final class LayerPattern {
    static final int MAX_LAYERS = 4096;

    private LayerPattern() {}

    static List<LayerKind> of(ConfigFields config) {
        int layers = config.dimension(MAX_LAYERS, "num_hidden_layers", "n_layer", "num_layers", "n_layers");
        String listed = config.spelling("layer_types", "layers_block_type");
        if (config.has(listed)) {
            return named(config, listed, config.texts(listed).orElseThrow(), layers);
        }
        if (config.has("hybrid_override_pattern")) {
            String pattern = config.text("hybrid_override_pattern").orElseThrow();
            return named(config, "hybrid_override_pattern", List.of(pattern.split("")), layers);
        }
        if (config.has("full_attention_interval")) {
            return periodic(config, "full_attention_interval", LayerKind.RECURRENT, layers);
        }
        for (String field : RecurrentState.SIZE_FIELDS) {
            if (config.has(field)) {
                throw config.refuse(field, "but nothing says which layers are recurrent: add layer_types");
            }
        }
        return slides(config) ? sliding(config, layers) : Collections.nCopies(layers, LayerKind.FULL);
    }

    private static List<LayerKind> named(ConfigFields config, String field, List<String> names, int layers) {
        if (names.size() != layers) {
            throw new IllegalArgumentException(
                    config.path(field) + " names " + names.size() + " layers, but the model has " + layers);
        }
        return names.stream()
                .map(name -> switch (name.toLowerCase(Locale.ROOT)) {
                    case "full_attention", "attention", "*" -> LayerKind.FULL;
                    case "sliding_attention" -> LayerKind.SLIDING;
                    case "linear_attention", "mamba", "m" -> LayerKind.RECURRENT;
                    case "mlp", "moe", "-", "e" -> LayerKind.STATELESS;
                    default ->
                        throw new IllegalArgumentException(
                                config.path(field) + " has an unknown kind of layer, " + ConfigFields.show(name));
                })
                .toList();
    }

    /** The last layer of each period has full attention. */
    private static List<LayerKind> periodic(ConfigFields config, String field, LayerKind others, int layers) {
        int period = config.dimension(MAX_LAYERS, field);
        return IntStream.rangeClosed(1, layers)
                .mapToObj(ordinal -> ordinal % period == 0 ? LayerKind.FULL : others)
                .toList();
    }

    private static boolean slides(ConfigFields config) {
        // Configs that have max_window_layers leave the window off unless they say otherwise.
        if (!config.inUse("sliding_window")
                || !config.flag("use_sliding_window").orElse(!config.has("max_window_layers"))) {
            return false;
        }
        int longestPrompt =
                config.integer("max_position_embeddings", 1, Integer.MAX_VALUE).orElse(Integer.MAX_VALUE);
        return config.dimension(Integer.MAX_VALUE, "sliding_window") < longestPrompt;
    }

    private static List<LayerKind> sliding(ConfigFields config, int layers) {
        String period = config.spelling("sliding_window_pattern", "_sliding_window_pattern");
        if (config.has(period)) {
            return periodic(config, period, LayerKind.SLIDING, layers);
        }
        // Gemma mixes full layers in by a rule that is only in its code. Taking them for sliding would lose tokens.
        if (config.has("query_pre_attn_scalar")
                || config.text("cache_implementation").orElse("").equals("hybrid")) {
            throw config.refuse("sliding_window", "but nothing says which layers slide: add layer_types");
        }
        int fullLayers = config.integer("max_window_layers", 0, MAX_LAYERS).orElse(0);
        return IntStream.range(0, layers)
                .mapToObj(layer -> layer < fullLayers ? LayerKind.FULL : LayerKind.SLIDING)
                .toList();
    }
}
