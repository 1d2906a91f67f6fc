package io.kvbridge.cli;

import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.input.ModelFile;
import io.kvbridge.kv.ModelGeometry;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say what a model caches. */
final class ModelOptions {
    @Option(
            names = "--model",
            paramLabel = "CONFIG.json",
            description =
                    "A config.json, a Mistral params.json, or the model's folder (default: the shape of Llama 3.1 8B).")
    private @Nullable Path path;

    @Option(
            names = "--kv-dtype",
            paramLabel = "TYPE",
            description =
                    "The cache's type: auto (default: the model's), float32, float16, bfloat16, fp8, fp8_e5m2, int8,"
                            + " or one of vLLM's types with scales, such as nvfp4 or fp8_ds_mla.")
    private String cacheType = "auto";

    /** The model, with the cache type that was asked for. */
    ModelFile read() {
        ModelFile file = path == null ? ModelFile.builtIn() : ModelFile.read(path);
        try {
            return new ModelFile(file.config(), file.geometry().withCacheType(cacheType));
        } catch (IllegalArgumentException e) {
            throw Failure.usage("--kv-dtype: " + e.getMessage());
        }
    }

    boolean named() {
        return path != null || !cacheType.equals("auto");
    }

    String cacheType() {
        return cacheType;
    }

    String name() {
        return path == null ? "Llama 3.1 8B's shape (built in)" : path.toString();
    }

    static String describe(ModelGeometry model) {
        return model
                + (model.cacheTypeAssumed() ? " (the config names no type, so 16 bits are assumed)" : "")
                + (model.geometryAssumed() ? " (assumed: see the warnings)" : "");
    }
}
