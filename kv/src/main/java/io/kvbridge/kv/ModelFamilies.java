package io.kvbridge.kv;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The {@code model_type}s that the reader is known to read right. {@code model-families.json} gives each one's defaults:
 * the values that Transformers takes for the fields that a config leaves out.
 */
final class ModelFamilies {
    private static final Map<String, Object> FAMILIES = load();

    private ModelFamilies() {}

    private static Map<String, Object> load() {
        String name = "model-families.json";
        try (InputStream in = Objects.requireNonNull(ModelFamilies.class.getResourceAsStream(name), name)) {
            return ConfigJson.parse(in.readAllBytes(), name);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A family's defaults, or empty if the family is not known. */
    static Optional<ConfigFields> defaults(String modelType) {
        return switch (FAMILIES.get(modelType)) {
            case Map<?, ?> defaults -> Optional.of(new ConfigFields(modelType + "'s default ", defaults));
            case String sameAs -> defaults(sameAs);
            case null, default -> Optional.empty();
        };
    }
}
