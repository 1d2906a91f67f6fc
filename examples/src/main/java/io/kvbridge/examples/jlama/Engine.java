package io.kvbridge.examples.jlama;

import com.github.tjake.jlama.model.AbstractModel;
import com.github.tjake.jlama.model.ModelSupport;
import com.github.tjake.jlama.safetensors.DType;
import com.github.tjake.jlama.tensor.AbstractTensor;
import com.github.tjake.jlama.tensor.KvBufferCache;
import com.github.tjake.jlama.tensor.KvBufferCache.KvBuffer;
import io.kvbridge.Pool;
import io.kvbridge.kv.CacheLayout;
import io.kvbridge.kv.LayerKind;
import io.kvbridge.kv.ModelGeometry;
import io.kvbridge.kv.Slots;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Jlama, and the little that a connector needs of it. Jlama makes its cache pages one by one for each request, so there
 * is no pool to adopt: each token's keys and values are copied between those pages and a pool's blocks.
 */
final class Engine implements AutoCloseable {
    private static final int BLOCK_TOKENS = 16;

    private final AbstractModel model;
    private final KvBufferCache buffers;
    final CacheLayout layout;

    /** The tokens that greedy decoding chose, and all the logits behind them. */
    record Generation(List<Integer> tokens, List<Float> logits) {
        double largestLogitDifference(Generation other) {
            return IntStream.range(0, logits.size())
                    .mapToDouble(index -> Math.abs(logits.get(index) - other.logits.get(index)))
                    .max()
                    .orElseThrow();
        }
    }

    Engine(Path folder) throws IOException {
        ModelGeometry geometry = ModelGeometry.read(folder.resolve("config.json"));
        if (geometry.latent() || !geometry.layers().stream().allMatch(kind -> kind == LayerKind.FULL)) {
            throw new IllegalArgumentException("this example needs full attention throughout, but found " + geometry);
        }
        // Whatever the weights' type, Jlama keeps its cache in the working type that it is given.
        layout = CacheLayout.of(geometry.withCacheType("float32"), BLOCK_TOKENS);
        model = ModelSupport.loadModel(folder.toFile(), DType.F32, DType.F32);
        buffers = new KvBufferCache(model);
    }

    int[] seededPrompt(int tokens) {
        return new Random(1).ints(tokens, 0, model.getConfig().vocabularySize).toArray();
    }

    KvBuffer emptyCache() {
        return buffers.getEphemeralKvBuffer();
    }

    /** Computes the cache of all the prompt but its last token, which is decode's first input. */
    void prefill(int[] prompt, KvBuffer cache) {
        model.batchForward(Arrays.copyOf(prompt, prompt.length - 1), 0, cache).close();
    }

    Generation decode(int[] prompt, KvBuffer cache, int count) {
        List<Float> allLogits = new ArrayList<>();
        List<Integer> tokens = new ArrayList<>();
        int token = prompt[prompt.length - 1];
        while (tokens.size() < count) {
            try (AbstractTensor<?, ?> output =
                            model.forward(token, prompt.length - 1 + tokens.size(), cache, Optional.empty());
                    AbstractTensor<?, ?> logits = model.makeDenseTensor(1, model.getConfig().vocabularySize)) {
                token = model.sample(output, 0, 0, logits);
                tokens.add(token);
                IntStream.range(0, model.getConfig().vocabularySize).forEach(id -> allLogits.add(logits.get(0, id)));
            }
        }
        return new Generation(tokens, allLogits);
    }

    void export(KvBuffer cache, Slots slots, int layer) {
        forEachRow(cache, slots, layer, (jlama, pool) -> pool.copyFrom(jlama));
    }

    void load(KvBuffer cache, Slots slots, int layer) {
        forEachRow(cache, slots, layer, (jlama, pool) -> jlama.copyFrom(pool));
    }

    private void forEachRow(KvBuffer cache, Slots slots, int layer, BiConsumer<MemorySegment, MemorySegment> action) {
        Pool pool = slots.lease(LayerKind.FULL).pool();
        int[] blocks = slots.blocks(LayerKind.FULL);
        long rowBytes = slots.shard().blockBytes(LayerKind.FULL) / BLOCK_TOKENS;
        for (int token = 0; token < slots.tokens(); token++) {
            List<AbstractTensor<?, ?>> rows =
                    List.of(cache.getKeyTensorForPosition(layer, token), cache.getValTensorForPosition(layer, token));
            for (int kv = 0; kv < 2; kv++) {
                MemorySegment block = pool.block(2 * layer + kv, blocks[token / BLOCK_TOKENS]);
                action.accept(
                        rows.get(kv).getMemorySegment().asSlice(0, rowBytes),
                        block.asSlice(token % BLOCK_TOKENS * rowBytes, rowBytes));
            }
        }
    }

    @Override
    public void close() {
        model.close();
    }
}
