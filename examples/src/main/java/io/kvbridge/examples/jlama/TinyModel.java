package io.kvbridge.examples.jlama;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;

/** Writes a Llama with seeded random weights. It talks nonsense, but the same nonsense every time. */
final class TinyModel {
    private static final int LAYERS = 4;
    private static final int HIDDEN = 128;
    private static final int HEADS = 4;
    private static final int KV_HEADS = 2;
    private static final int INTERMEDIATE = 256;
    private static final int VOCABULARY = 256;

    private TinyModel() {}

    static Path write(Path folder) throws IOException {
        Files.writeString(folder.resolve("config.json"), """
                {"model_type": "llama", "torch_dtype": "float32", "hidden_act": "silu", "rms_norm_eps": 1e-5,
                 "num_hidden_layers": %d, "hidden_size": %d, "num_attention_heads": %d, "num_key_value_heads": %d,
                 "intermediate_size": %d, "vocab_size": %d, "max_position_embeddings": 1024,
                 "bos_token_id": 1, "eos_token_id": 2}
                """.formatted(
                        LAYERS, HIDDEN, HEADS, KV_HEADS, INTERMEDIATE, VOCABULARY));
        Files.writeString(folder.resolve("tokenizer.json"), """
                {"model": {"type": "BPE", "vocab": {"<unk>": 0, "<s>": 1, "</s>": 2}, "merges": []}}
                """);
        writeWeights(folder.resolve("model.safetensors"), shapes());
        return folder;
    }

    /** Rows and columns of each tensor. One row makes it a norm's weights. */
    private static Map<String, List<Integer>> shapes() {
        Map<String, List<Integer>> shapes = new LinkedHashMap<>();
        shapes.put("model.embed_tokens", List.of(VOCABULARY, HIDDEN));
        for (int layer = 0; layer < LAYERS; layer++) {
            String prefix = "model.layers." + layer + ".";
            shapes.put(prefix + "input_layernorm", List.of(1, HIDDEN));
            shapes.put(prefix + "self_attn.q_proj", List.of(HIDDEN, HIDDEN));
            shapes.put(prefix + "self_attn.k_proj", List.of(HIDDEN / HEADS * KV_HEADS, HIDDEN));
            shapes.put(prefix + "self_attn.v_proj", List.of(HIDDEN / HEADS * KV_HEADS, HIDDEN));
            shapes.put(prefix + "self_attn.o_proj", List.of(HIDDEN, HIDDEN));
            shapes.put(prefix + "post_attention_layernorm", List.of(1, HIDDEN));
            shapes.put(prefix + "mlp.gate_proj", List.of(INTERMEDIATE, HIDDEN));
            shapes.put(prefix + "mlp.up_proj", List.of(INTERMEDIATE, HIDDEN));
            shapes.put(prefix + "mlp.down_proj", List.of(HIDDEN, INTERMEDIATE));
        }
        shapes.put("model.norm", List.of(1, HIDDEN));
        shapes.put("lm_head", List.of(VOCABULARY, HIDDEN));
        return shapes;
    }

    /** The safetensors format: the length of a JSON header, the header, then the tensors that it lists. */
    private static void writeWeights(Path file, Map<String, List<Integer>> shapes) throws IOException {
        int values = shapes.values().stream()
                .mapToInt(shape -> shape.getFirst() * shape.getLast())
                .sum();
        ByteBuffer data = ByteBuffer.allocate(values * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        StringJoiner entries = new StringJoiner(",", "{", "}");
        Random random = new Random(8);
        shapes.forEach((name, shape) -> {
            int start = data.position();
            boolean norm = shape.getFirst() == 1;
            for (int i = 0; i < shape.getFirst() * shape.getLast(); i++) {
                data.putFloat(norm ? 1 : (float) (random.nextGaussian() / Math.sqrt(shape.getLast())));
            }
            entries.add("\"" + name + ".weight\":{\"dtype\":\"F32\",\"shape\":" + (norm ? shape.subList(1, 2) : shape)
                    + ",\"data_offsets\":" + List.of(start, data.position()) + "}");
        });
        String header = entries + " ".repeat(Math.floorMod(-entries.length(), Long.BYTES));
        try (OutputStream out = Files.newOutputStream(file)) {
            out.write(ByteBuffer.allocate(Long.BYTES)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(header.length())
                    .array());
            out.write(header.getBytes(StandardCharsets.US_ASCII));
            out.write(data.array());
        }
    }
}
