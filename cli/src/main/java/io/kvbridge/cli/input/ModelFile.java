package io.kvbridge.cli.input;

import io.kvbridge.kv.ModelGeometry;
import java.nio.file.Path;

/** A model's config: its text, which a peer needs too, and what it says. */
public record ModelFile(String config, ModelGeometry geometry) {
    public static final int MAX_BYTES = 16 << 20;

    private static final String LLAMA_8B_SHAPE = """
            {"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32,
             "num_key_value_heads": 8, "dtype": "bfloat16"}""";

    /** The shape of Llama 3.1 8B. */
    public static ModelFile builtIn() {
        return new ModelFile(LLAMA_8B_SHAPE, ModelGeometry.parse(LLAMA_8B_SHAPE));
    }

    /** Reads a config file, or a model's folder. The file is read once, so it may be a pipe. */
    public static ModelFile read(Path path) {
        ModelGeometry geometry = InputFile.read("--model", path, ModelGeometry::read);
        return new ModelFile(geometry.config(), geometry);
    }
}
