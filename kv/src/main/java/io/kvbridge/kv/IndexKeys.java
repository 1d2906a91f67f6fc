package io.kvbridge.kv;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds the layers that keep index keys, by which sparse attention chooses the tokens that it attends to. */
final class IndexKeys {
    private IndexKeys() {}

    /** The length of each layer's index key, or 0. A layer has one key for all its index heads. */
    static List<Integer> lengths(ConfigFields config, LayerPattern pattern, ConfigWarnings warnings) {
        int layers = pattern.kinds().size();
        Optional<ConfigFields> sparse = config.object("sparse_attention_config");
        if (sparse.isPresent() && sparse.get().has("sparse_index_dim")) {
            return ofMiniMax(sparse.get(), layers, warnings);
        }
        if (!config.has("index_head_dim") && !pattern.indexed().contains(true)) {
            return Collections.nCopies(layers, 0);
        }
        int length = config.dimension(Attention.MAX_DIMENSION, "index_head_dim");
        config.ignore("index_n_heads", "index_block_size", "index_local_blocks");
        List<Boolean> own = ownIndexers(config, layers);
        return IntStream.range(0, layers)
                .mapToObj(layer -> own.get(layer) && pattern.indexed().get(layer) ? length : 0)
                .toList();
    }

    /** A layer that shares an earlier layer's choice of tokens keeps no keys. */
    private static List<Boolean> ownIndexers(ConfigFields config, int layers) {
        String field = config.spelling("indexer_types", "index_topk_pattern");
        if (config.has(field)) {
            return config.perLayer(field, config.texts(field), layers).stream()
                    .map(name -> switch (name.toLowerCase(Locale.ROOT)) {
                        case "full", "f" -> true;
                        case "shared", "s" -> false;
                        default -> throw config.refuse(field, "but each entry must be full or shared");
                    })
                    .toList();
        }
        int period =
                config.integer("index_topk_freq", 1, LayerPattern.MAX_LAYERS).orElse(1);
        int offset = config.integer("index_skip_topk_offset", 0, LayerPattern.MAX_LAYERS)
                .orElse(2);
        return IntStream.range(0, layers)
                .mapToObj(layer -> Math.max(layer - offset + 1, 0) % period == 0)
                .toList();
    }

    private static List<Integer> ofMiniMax(ConfigFields sparse, int layers, ConfigWarnings warnings) {
        int length = sparse.dimension(Attention.MAX_DIMENSION, "sparse_index_dim");
        boolean on = sparse.flag("use_sparse_attention").orElse(true);
        List<Boolean> indexed = sparse.layerFlags("sparse_attention_freq", layers);
        sparse.ignore("sparse_num_index_heads", "sparse_block_size", "sparse_local_block", "sparse_score_type");
        String keysOnly = "sparse_disable_index_value";
        if (sparse.has(keysOnly)) {
            List<Boolean> noValues = sparse.layerFlags(keysOnly, layers);
            if (on && IntStream.range(0, layers).anyMatch(layer -> indexed.get(layer) && !noValues.get(layer))) {
                warnings.add(sparse.path(keysOnly) + " gives some layers index values, which are not counted.");
            }
        }
        return indexed.stream().map(has -> on && has ? length : 0).toList();
    }
}
