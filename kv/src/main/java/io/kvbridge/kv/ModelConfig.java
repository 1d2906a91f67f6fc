package io.kvbridge.kv;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Finds the language model's part of a config, and what the config says of types. */
final class ModelConfig {
    private static final String QUANTIZATION_FILE = "hf_quant_config.json";
    private static final String[] TEXT_MODEL = {"text_config", "llm_config", "language_config"};

    private final ConfigFields file;
    private final ConfigFields text;

    ModelConfig(Map<String, Object> json, ConfigWarnings warnings) {
        file = new ConfigFields("", json);
        ConfigFields own = file.object(file.spelling(TEXT_MODEL)).orElse(file);
        ConfigFields typed = own.has("model_type") ? own : file;
        Optional<ConfigFields> defaults = typed.text("model_type").flatMap(ModelFamilies::defaults);
        if (!typed.has("model_type")) {
            warnings.add(own.path("model_type") + " is missing, so the design is inferred from the other fields.");
        } else if (defaults.isEmpty()) {
            warnings.add(typed.describe("model_type")
                    + ", which kvbridge does not know, so the design is inferred from the other fields.");
        }
        text = defaults.map(own::orElse).orElse(own);
    }

    /** Reads a config file, or the one in a model's folder, together with any {@code hf_quant_config.json}. */
    static Map<String, Object> read(Path path) throws IOException {
        Path file = path;
        if (Files.isDirectory(path)) {
            boolean mistralOnly =
                    !Files.exists(path.resolve("config.json")) && Files.exists(path.resolve("params.json"));
            file = path.resolve(mistralOnly ? "params.json" : "config.json");
        }
        Map<String, Object> config = readJson(file, "the config");
        Path quantization = file.resolveSibling(QUANTIZATION_FILE);
        // A folder of several models' configs, under other names, does not say whose quantization that is.
        if (file.endsWith("config.json") && Files.exists(quantization)) {
            addCacheType(new ConfigFields(QUANTIZATION_FILE + ": ", readJson(quantization, QUANTIZATION_FILE)), config);
        }
        return config;
    }

    private static Map<String, Object> readJson(Path file, String what) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return ConfigJson.parse(in.readNBytes(ConfigJson.MAX_BYTES + 1), what);
        }
    }

    private static void addCacheType(ConfigFields quantization, Map<String, Object> config) {
        Optional<CacheFormat> added = cacheFormatIn(quantization);
        if (added.isEmpty()) {
            return;
        }
        Optional<CacheFormat> own = new ModelConfig(config, new ConfigWarnings()).quantizedCache();
        if (own.isEmpty()) {
            Map<Object, Object> merged = new LinkedHashMap<>();
            if (config.get("quantization_config") instanceof Map<?, ?> existing) {
                merged.putAll(existing);
            }
            merged.put("kv_cache_quant_algo", added.get().name());
            config.put("quantization_config", merged);
        } else if (!own.equals(added)) {
            throw new IllegalArgumentException(
                    "the config gives the cache type as " + own.get().name() + ", but " + QUANTIZATION_FILE + " gives "
                            + added.get().name() + "; correct one of them");
        }
    }

    /** The language model's fields, with its family's defaults for those that it leaves out. */
    ConfigFields text() {
        return text;
    }

    /** The type in which the model computes. */
    ValueType modelType() {
        return text.type("dtype", "torch_dtype")
                .or(() -> file.type("dtype", "torch_dtype"))
                .orElse(ValueType.ASSUMED);
    }

    /** Quantized weights leave the cache as it is. This is present only if the config names a type for the cache. */
    Optional<CacheFormat> quantizedCache() {
        return text.object("quantization_config")
                .flatMap(ModelConfig::cacheFormatIn)
                .or(() -> file.object("quantization_config").flatMap(ModelConfig::cacheFormatIn))
                .or(() -> file.object("quantization").flatMap(ModelConfig::cacheFormatIn));
    }

    private static Optional<CacheFormat> cacheFormatIn(ConfigFields outer) {
        ConfigFields quantization =
                outer.object("quantization").map(inner -> inner.orElse(outer)).orElse(outer);
        Optional<CacheFormat> algorithm = named(quantization, "kv_cache_quant_algo");
        Optional<CacheFormat> scheme = quantization.hasText("kv_cache_scheme")
                ? named(quantization, "kv_cache_scheme")
                : quantization.object("kv_cache_scheme").map(ModelConfig::scheme);
        return algorithm.or(() -> scheme);
    }

    private static Optional<CacheFormat> named(ConfigFields quantization, String field) {
        return quantization
                .text(field)
                .filter(name -> !name.equalsIgnoreCase("auto") && !name.equalsIgnoreCase("none"))
                .map(name -> CacheFormat.parse(name, quantization.path(field)));
    }

    private static CacheFormat scheme(ConfigFields scheme) {
        int bits = scheme.dimension(64, "num_bits");
        String type = scheme.text("type").orElse("int");
        if (bits == 4 && type.equals("float")) {
            return CacheFormat.parse("nvfp4", scheme.path("type"));
        }
        if (bits != 8) {
            throw scheme.refuse("num_bits", "but a quantized cache must have 8, or 4 with the type float");
        }
        return CacheFormat.parse(type.equals("float") ? "fp8" : type + "8", scheme.path("type"));
    }
}
