package io.kvbridge.cli.input;

import io.kvbridge.kv.ModelGeometry;
import java.nio.file.Files;
import java.nio.file.Path;
import tools.jackson.core.JsonToken;

/** A Hugging Face {@code config.json}: its text, which a peer needs too, and what it says. */
public record ModelFile(String config, ModelGeometry geometry) {
    public static final int MOST_BYTES = 16 << 20;

    private static final String LLAMA_8B_SHAPE = """
            {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8,
             "dtype": "bfloat16"}""";

    /** The shape of Llama 3.1 8B. */
    public static ModelFile builtIn() {
        return new ModelFile(LLAMA_8B_SHAPE, ModelGeometry.parse(LLAMA_8B_SHAPE));
    }

    /** Reads the file, or the {@code config.json} in a model's folder. It reads once, so a pipe will do. */
    public static ModelFile read(Path path) {
        Path file = Files.isDirectory(path) ? path.resolve("config.json") : path;
        return JsonFile.read("--model", file, MOST_BYTES, parser -> {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException(
                        parser.hasCurrentToken() ? "it is not a JSON object" : "the file is empty");
            }
            String config = parser.readValueAsTree().toString();
            if (parser.nextToken() != null) {
                throw new IllegalArgumentException(
                        "more follows the first JSON object; is it the model's config.json?");
            }
            return new ModelFile(config, ModelGeometry.parse(config));
        });
    }
}
