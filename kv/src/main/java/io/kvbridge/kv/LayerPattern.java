package io.kvbridge.kv;

import static io.kvbridge.kv.LayerKind.FULL;
import static io.kvbridge.kv.LayerKind.RECURRENT;
import static io.kvbridge.kv.LayerKind.SLIDING;
import static io.kvbridge.kv.LayerKind.STATELESS;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The design of each layer, from whichever of the published conventions a config uses. Each list has an entry a layer.
 *
 * @param recurrent whether the layer has recurrent state, alone or beside attention
 * @param indexed whether the layer's attention is sparse
 * @param compression how many tokens the layer compresses into one entry, or 0
 * @param window how many tokens the sliding layers keep, or 0
 */
record LayerPattern(
        List<LayerKind> kinds, List<Boolean> recurrent, List<Boolean> indexed, List<Integer> compression, int window) {
    static final int MAX_LAYERS = 4096;

    private static final String[] LAYER_COUNT = {"num_hidden_layers", "n_layer", "num_layers", "n_layers"};
    private static final String[] LAYER_LIST = {"layer_types", "layers_block_type", "hybrid_override_pattern"};

    private enum Design {
        PLAIN(FULL),
        INDEXED(FULL),
        /** Attention and recurrent state side by side. */
        HYBRID(FULL),
        COMPRESSED_BY_4(FULL),
        COMPRESSED_BY_128(FULL),
        WINDOWED(SLIDING),
        /** Attends within a chunk of fixed size, so it never needs more tokens than a window of that size has. */
        CHUNKED(SLIDING),
        STATE_ONLY(RECURRENT),
        NO_CACHE(STATELESS);

        @SuppressWarnings("ImmutableEnumChecker") // A LayerKind is immutable.
        final LayerKind kind;

        Design(LayerKind kind) {
            this.kind = kind;
        }
    }

    static LayerPattern of(ConfigFields config, ConfigWarnings warnings) {
        List<Design> declared = designs(config, warnings);
        int count = declared.size();
        List<Boolean> uncached = uncached(config, count, warnings);
        List<Design> designs = each(count, layer -> uncached.get(layer) ? Design.NO_CACHE : declared.get(layer));
        // Falcon-H1, the one family with this field, has Mamba state beside the attention of every layer.
        boolean allHybrid = config.has("mamba_d_ssm") && !designs.contains(Design.STATE_ONLY);
        boolean allIndexed = config.has("index_head_dim") && !compresses(config) && !designs.contains(Design.INDEXED);
        return new LayerPattern(
                designs.stream().map(design -> design.kind).toList(),
                where(designs, design -> allHybrid || design == Design.HYBRID || design == Design.STATE_ONLY),
                where(designs, design -> allIndexed || design == Design.INDEXED || design == Design.COMPRESSED_BY_4),
                designs.stream()
                        .map(design ->
                                design == Design.COMPRESSED_BY_4 ? 4 : design == Design.COMPRESSED_BY_128 ? 128 : 0)
                        .toList(),
                window(config, designs));
    }

    /** Whether this is DeepSeek V4's design: every layer has a window of latents, and most compress older tokens. */
    static boolean compresses(ConfigFields config) {
        return config.has("compress_ratios") || config.has("compress_rates");
    }

    /** The attention of each layer, where the config describes its layers one by one; else empty. */
    static List<ConfigFields> attentionBlocks(ConfigFields config, int count) {
        List<ConfigFields> blocks = config.objects("block_configs");
        if (blocks.isEmpty() || !blocks.stream().allMatch(block -> block.has("attention"))) {
            return List.of();
        }
        return config.perLayer("block_configs", blocks, count).stream()
                .map(block -> block.object("attention").orElseThrow())
                .toList();
    }

    private static List<Design> designs(ConfigFields config, ConfigWarnings warnings) {
        String list = config.spelling(LAYER_LIST);
        if (config.has(list)) {
            return listed(config, list);
        }
        int count = layerCount(config);
        if (config.has("compress_ratios")) {
            return compressed(config, count);
        }
        return withRecurrentLayers(config, count).orElseGet(() -> withWindows(config, count, warnings));
    }

    private static int layerCount(ConfigFields config) {
        // LongCat-Flash, the one family with zero_expert_num, has two attentions in each of its num_layers.
        if (config.has("zero_expert_num") && config.has("num_layers")) {
            config.ignore("num_hidden_layers");
            return 2 * config.dimension(MAX_LAYERS / 2, "num_layers");
        }
        return config.dimension(MAX_LAYERS, LAYER_COUNT);
    }

    private static List<Design> listed(ConfigFields config, String field) {
        List<String> names = config.texts(field);
        if (names.isEmpty() || names.size() > MAX_LAYERS) {
            throw config.refuse(field, "but must name from 1 to " + MAX_LAYERS + " layers");
        }
        int count = config.names().contains(config.spelling(LAYER_COUNT)) && config.has(config.spelling(LAYER_COUNT))
                ? layerCount(config)
                : names.size();
        // The list is the outcome of these rules, and engines follow the list.
        config.ignore(LAYER_LIST);
        config.ignore("full_attention_interval", "max_window_layers", "use_sliding_window", "compress_ratios");
        config.ignore("sliding_window_pattern", "_sliding_window_pattern", "hybrid_layer_pattern");
        config.ignore("attn_layer_period", "attn_layer_offset");
        config.object("compress_rates").ifPresent(rates -> {
            rates.ignoreIfEqual(4, "compressed_sparse_attention");
            rates.ignoreIfEqual(128, "heavily_compressed_attention");
        });
        return config.perLayer(field, names, count).stream()
                .map(name -> switch (name.toLowerCase(Locale.ROOT)) {
                    case "full_attention", "attention", "*" -> Design.PLAIN;
                    case "indexed_attention", "deepseek_sparse_attention", "minimax_m3_sparse" -> Design.INDEXED;
                    case "hybrid" -> Design.HYBRID;
                    case "compressed_sparse_attention" -> Design.COMPRESSED_BY_4;
                    case "heavily_compressed_attention" -> Design.COMPRESSED_BY_128;
                    case "sliding_attention" -> Design.WINDOWED;
                    case "chunked_attention" -> Design.CHUNKED;
                    case "linear_attention", "mamba", "m" -> Design.STATE_ONLY;
                    case "mlp", "moe", "-", "e" -> Design.NO_CACHE;
                    default ->
                        throw new IllegalArgumentException(config.path(field) + " has an unknown kind of layer, "
                                + ConfigFields.show(name) + ", so kvbridge cannot tell the size of this model's cache");
                })
                .toList();
    }

    private static List<Design> compressed(ConfigFields config, int count) {
        // The list may go on to draft layers that no other field counts.
        List<Integer> ratios = config.integers("compress_ratios", Integer.MAX_VALUE);
        return config.perLayer("compress_ratios", ratios.stream().limit(count).toList(), count).stream()
                .map(ratio -> switch (ratio) {
                    case 0 -> Design.WINDOWED;
                    case 4 -> Design.COMPRESSED_BY_4;
                    case 128 -> Design.COMPRESSED_BY_128;
                    default -> throw config.refuse("compress_ratios", "but kvbridge knows only 0, 4 and 128");
                })
                .toList();
    }

    private static Optional<List<Design>> withRecurrentLayers(ConfigFields config, int count) {
        Optional<ConfigFields> linear = config.object("linear_attn_config");
        List<Boolean> attends;
        if (linear.isPresent() && linear.get().has("full_attn_layers")) {
            attends = linear.get().listedLayers("full_attn_layers", 1, count);
        } else if (config.has("attn_layer_indices")) {
            attends = config.listedLayers("attn_layer_indices", 0, count);
        } else if (config.has("attn_layer_period")) {
            int period = config.dimension(MAX_LAYERS, "attn_layer_period");
            int offset = config.integer("attn_layer_offset", 0, period - 1)
                    .orElseThrow(() -> config.refuse("attn_layer_period", "but attn_layer_offset is missing"));
            attends = each(count, layer -> layer % period == offset);
        } else if (config.has("full_attention_interval")) {
            attends = lastOfEach(config.dimension(MAX_LAYERS, "full_attention_interval"), count);
        } else if (config.has("mamba_d_ssm")
                || config.text("model_type").orElse("").equals("falcon_h1")) {
            return Optional.of(Collections.nCopies(count, Design.HYBRID));
        } else {
            for (String field : RecurrentState.SIZE_FIELDS) {
                if (config.has(field) && !Attention.hasHeads(config)) {
                    throw config.refuse(
                            field,
                            "and no field counts attention heads: kvbridge cannot size a model that has only recurrent layers");
                }
                if (config.has(field)) {
                    throw config.refuse(
                            field,
                            "but nothing says which layers are recurrent: add layer_types, with attention, mamba,"
                                    + " or hybrid for a layer that has both");
                }
            }
            return Optional.empty();
        }
        return Optional.of(plainOr(Design.STATE_ONLY, attends));
    }

    private static List<Design> withWindows(ConfigFields config, int count, ConfigWarnings warnings) {
        if (config.has("hybrid_layer_pattern")) {
            return plainOr(Design.WINDOWED, where(config.layerFlags("hybrid_layer_pattern", count), slides -> !slides));
        }
        if (config.isOn("attention_chunk_size")) {
            // Llama 4 chunks the layers that have rotary positions. The list has a 1 for those, despite its name.
            return plainOr(
                    Design.CHUNKED,
                    config.isOn("no_rope_layers")
                            ? where(config.layerFlags("no_rope_layers", count), rotary -> !rotary)
                            : lastOfEach(
                                    config.integer("no_rope_layer_interval", 1, MAX_LAYERS)
                                            .orElse(4),
                                    count));
        }
        if (config.hasList("sliding_window")) {
            List<Integer> windows = config.integers("sliding_window", Integer.MAX_VALUE);
            return plainOr(
                    Design.WINDOWED,
                    each(count, layer -> windows.isEmpty() || windows.get(layer % windows.size()) == 0));
        }
        String pattern = config.spelling("sliding_window_pattern", "_sliding_window_pattern");
        if (!slides(config)) {
            config.ignore(pattern, "max_window_layers");
            return Collections.nCopies(count, Design.PLAIN);
        }
        if (config.hasText(pattern)) {
            List<String> letters = config.texts(pattern);
            if (!letters.stream().allMatch(letter -> letter.matches("[LG]"))) {
                throw config.refuse(
                        pattern, "but must be a number, or L for each local layer and G for each global one");
            }
            return plainOr(
                    Design.WINDOWED,
                    each(count, layer -> letters.get(layer % letters.size()).equals("G")));
        }
        if (config.has(pattern)) {
            return plainOr(Design.WINDOWED, lastOfEach(config.dimension(MAX_LAYERS, pattern), count));
        }
        // Gemma mixes full layers in by a rule that is only in its code. Taking them for sliding would lose tokens.
        if (config.has("query_pre_attn_scalar")
                || config.text("cache_implementation").orElse("").equals("hybrid")) {
            throw config.refuse(
                    "sliding_window",
                    "but nothing says which layers slide: add layer_types, with sliding_attention or full_attention"
                            + " for each layer");
        }
        if (config.isOn("use_sliding_window")
                && !config.text("model_type").orElse("").matches("qwen2|qwen3")) {
            warnings.add(config.describe("use_sliding_window")
                    + ", and families differ in which layers then slide. Add layer_types to be sure.");
        }
        int fullLayers = config.integer("max_window_layers", 0, MAX_LAYERS).orElse(0);
        return plainOr(Design.WINDOWED, each(count, layer -> layer < fullLayers));
    }

    private static boolean slides(ConfigFields config) {
        // Configs that have max_window_layers leave the window off unless they say otherwise.
        boolean on = config.flag("use_sliding_window").orElse(!config.has("max_window_layers"));
        if (!config.isOn("sliding_window") || !on) {
            return false;
        }
        int longestPrompt =
                config.integer("max_position_embeddings", 1, Integer.MAX_VALUE).orElse(Integer.MAX_VALUE);
        return config.dimension(Integer.MAX_VALUE, "sliding_window") < longestPrompt;
    }

    /** The layers that cache no text tokens of their own, whatever their kind of attention. */
    private static List<Boolean> uncached(ConfigFields config, int count, ConfigWarnings warnings) {
        int firstSharing =
                count - config.integer("num_kv_shared_layers", 0, count - 1).orElse(0);
        List<Boolean> crossAttention = config.listedLayers("cross_attention_layers", 0, count);
        if (crossAttention.contains(true)) {
            warnings.add(config.path("cross_attention_layers")
                    + " cache the tokens of a request's images, which are not counted.");
        }
        List<ConfigFields> blocks = attentionBlocks(config, count);
        return each(
                count,
                layer -> layer >= firstSharing
                        || crossAttention.get(layer)
                        || (!blocks.isEmpty()
                                && (blocks.get(layer).isOn("no_op")
                                        || blocks.get(layer).isOn("replace_with_linear"))));
    }

    private static int window(ConfigFields config, List<Design> designs) {
        boolean windowed = designs.contains(Design.WINDOWED)
                || designs.contains(Design.COMPRESSED_BY_4)
                || designs.contains(Design.COMPRESSED_BY_128);
        int window;
        if (windowed && config.hasList("sliding_window")) {
            List<Integer> sizes = config.integers("sliding_window", Integer.MAX_VALUE).stream()
                    .filter(size -> size > 0)
                    .distinct()
                    .toList();
            if (sizes.size() != 1) {
                throw config.refuse("sliding_window", "but all sliding layers must have one size of window");
            }
            window = sizes.getFirst();
        } else if (windowed) {
            window = config.dimension(Integer.MAX_VALUE, "sliding_window", "sliding_window_size");
        } else {
            config.ignore("sliding_window");
            window = designs.contains(Design.CHUNKED) ? config.dimension(Integer.MAX_VALUE, "attention_chunk_size") : 0;
        }
        config.ignoreIfEqual(window, "attention_chunk_size");
        return window;
    }

    private static List<Boolean> lastOfEach(int period, int count) {
        return each(count, layer -> (layer + 1) % period == 0);
    }

    private static List<Design> plainOr(Design other, List<Boolean> plain) {
        return plain.stream().map(isPlain -> isPlain ? Design.PLAIN : other).toList();
    }

    private static <T> List<Boolean> where(List<T> layers, Predicate<T> test) {
        return layers.stream().map(test::test).toList();
    }

    private static <T> List<T> each(int count, IntFunction<T> ofLayer) {
        return IntStream.range(0, count).mapToObj(ofLayer).toList();
    }
}
