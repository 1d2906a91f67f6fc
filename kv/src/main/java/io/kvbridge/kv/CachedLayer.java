package io.kvbridge.kv;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * All that one layer caches, whatever the type that it is stored in.
 *
 * @param indexValues the length of the index key that sparse attention keeps for each entry; 0 if there is none
 * @param compression how many tokens make one compressed entry; 0 if the layer does not compress
 */
record CachedLayer(
        LayerKind kind,
        @Nullable Attention attention,
        int indexValues,
        int compression,
        @Nullable RecurrentState state) {

    static List<CachedLayer> allOf(
            ConfigFields config, LayerPattern pattern, ValueType modelType, ConfigWarnings warnings) {
        int count = pattern.kinds().size();
        List<ConfigFields> layerConfigs = layerConfigs(config, count);
        List<Integer> indexValues = IndexKeys.lengths(config, pattern, warnings);
        RecurrentState recurrent = pattern.recurrent().contains(true) ? RecurrentState.of(config, modelType) : null;
        List<CachedLayer> layers = new ArrayList<>();
        for (int layer = 0; layer < count; layer++) {
            LayerKind kind = pattern.kinds().get(layer);
            RecurrentState state = pattern.recurrent().get(layer) ? recurrent : null;
            ConfigFields own = layerConfigs.get(layer);
            if (kind != LayerKind.FULL && kind != LayerKind.SLIDING) {
                if (own != config) {
                    own.names().forEach(own::ignore);
                }
                layers.add(new CachedLayer(kind, null, 0, 0, state));
                continue;
            }
            Attention attention = Attention.of(own, kind);
            int index = indexValues.get(layer);
            int compression = pattern.compression().get(layer);
            if (compression > 0) {
                state = RecurrentState.ofCompressor(compression, attention.headDimension() + index);
            }
            layers.add(new CachedLayer(kind, attention, index, compression, state));
        }
        return List.copyOf(layers);
    }

    /** The fields that hold for each layer: its own, where the config has any, and then the model's. */
    private static List<ConfigFields> layerConfigs(ConfigFields config, int count) {
        List<ConfigFields> blocks = LayerPattern.attentionBlocks(config, count);
        if (!blocks.isEmpty()) {
            return blocks.stream().map(block -> block.orElse(config)).toList();
        }
        Map<Integer, ConfigFields> overrides = config.object("per_layer_config").stream()
                .flatMap(all -> all.names().stream()
                        .filter(all::has)
                        .map(name -> Map.entry(
                                layerNumber(all, name, count), all.object(name).orElseThrow())))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (_, last) -> last));
        return IntStream.range(0, count)
                .mapToObj(layer ->
                        overrides.containsKey(layer) ? overrides.get(layer).orElse(config) : config)
                .toList();
    }

    private static int layerNumber(ConfigFields all, String name, int count) {
        if (!name.matches("\\d{1,9}") || Integer.parseInt(name) >= count) {
            throw new IllegalArgumentException(all.path(name) + " names no layer; they are 0 to " + (count - 1));
        }
        return Integer.parseInt(name);
    }

    List<CachedPart> parts(CacheFormat format) {
        if (attention == null) {
            return List.of();
        }
        List<CachedPart> parts = new ArrayList<>();
        if (compression > 0) {
            parts.add(format.latent("latent", LayerKind.SLIDING, attention.headDimension(), 1));
            parts.add(format.latent("compressed", LayerKind.FULL, attention.headDimension(), compression));
        } else if (attention.latent()) {
            parts.add(format.latent("latent", kind, attention.headDimension(), 1));
        } else {
            parts.addAll(format.heads("key", kind, attention.heads(), attention.headDimension()));
            parts.addAll(format.heads("value", kind, attention.heads(), attention.valueDimension()));
        }
        if (indexValues > 0) {
            parts.add(format.indexKey(indexValues, Math.max(1, compression)));
        }
        return List.copyOf(parts);
    }

    /** Whether the layer has only the given attention, only recurrent state, or nothing. */
    boolean isPlain(Attention common) {
        return attention == null
                || (attention.equals(common)
                        && attention.valueDimension() == attention.headDimension()
                        && indexValues == 0
                        && state == null);
    }
}
