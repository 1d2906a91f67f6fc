package io.kvbridge.kv;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Says what every byte of an engine's memory should be, by walking the tensors one byte at a time. It uses nothing from
 * the code under test: no offsets, no strides and no routes.
 *
 * @param layers a letter for each layer: Full, Sliding, Recurrent or - for none
 * @param heads 0 for a latent
 */
record Oracle(String layers, int heads) {
    static final int BLOCK_TOKENS = 4;
    static final int WINDOW = 6;
    static final byte UNTOUCHED = 0x55;

    private static final int HEAD_VALUES = 3;
    private static final int LATENT_VALUES = 7;
    private static final int KEY_HEADS = 4;
    private static final int KEY_VALUES = 2;
    private static final int VALUE_HEADS = 16;
    private static final int VALUE_VALUES = 5;
    private static final int CONVOLUTION_INPUTS = 3;

    /** @param order the outer axes of the memory: Layer, Kv and Block */
    record Rank(int tensorRank, int tensorSize, int firstLayer, int endLayer, String order, boolean headsOutermost) {}

    String config() {
        String[] types = layers.chars()
                .mapToObj(Map.of(
                        (int) 'F',
                        "full_attention",
                        (int) 'S',
                        "sliding_attention",
                        (int) 'R',
                        "linear_attention",
                        (int) '-',
                        "mlp")::get)
                .toArray(String[]::new);
        String latent = heads == 0 ? "'kv_lora_rank': " + (LATENT_VALUES - 2) + ", 'qk_rope_head_dim': 2, " : "";
        return Configs.dense(
                layers.length(),
                64,
                48,
                Math.max(1, heads),
                latent
                        + """
                'head_dim': %d, 'sliding_window': %d, 'dtype': 'float16', 'mamba_ssm_dtype': 'float32',
                'linear_num_key_heads': %d, 'linear_key_head_dim': %d,
                'linear_num_value_heads': %d, 'linear_value_head_dim': %d, 'linear_conv_kernel_dim': %d, %s""".formatted(
                                        HEAD_VALUES,
                                        WINDOW,
                                        KEY_HEADS,
                                        KEY_VALUES,
                                        VALUE_HEADS,
                                        VALUE_VALUES,
                                        CONVOLUTION_INPUTS + 1,
                                        Configs.layerTypes(1, types)));
    }

    /** The positions in the prompt of the blocks that a kind of layer keeps. */
    static List<Integer> positions(char kind, int tokens) {
        return kind == 'R'
                ? List.of(0)
                : IntStream.range(0, tokens)
                        .filter(token -> kind == 'F' || token >= tokens - WINDOW)
                        .mapToObj(token -> token / BLOCK_TOKENS)
                        .distinct()
                        .toList();
    }

    /**
     * All of a rank's buffers for one kind of layer, end to end.
     *
     * @param contents the position in the prompt that each block of the pool holds; the others are untouched
     */
    byte[] memory(Rank rank, char kind, int poolBlocks, Map<Integer, Integer> contents) {
        List<Integer> mine = IntStream.range(rank.firstLayer(), rank.endLayer())
                .filter(layer -> layers.charAt(layer) == kind)
                .boxed()
                .toList();
        Map<Character, Integer> sizes =
                Map.of('L', mine.size(), 'K', kind == 'R' || heads == 0 ? 1 : 2, 'B', poolBlocks);
        String order = rank.order();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        int[] at = new int[3];
        for (at[0] = 0; at[0] < sizes.get(order.charAt(0)); at[0]++) {
            for (at[1] = 0; at[1] < sizes.get(order.charAt(1)); at[1]++) {
                for (at[2] = 0; at[2] < sizes.get(order.charAt(2)); at[2]++) {
                    Integer position = contents.get(at[order.indexOf('B')]);
                    String name = mine.get(at[order.indexOf('L')]) + "/" + at[order.indexOf('K')] + "/" + position;
                    byte[] block = kind == 'R' ? state(rank, name) : attention(rank, name);
                    if (position == null) {
                        Arrays.fill(block, UNTOUCHED);
                    }
                    out.writeBytes(block);
                }
            }
        }
        return out.toByteArray();
    }

    private byte[] attention(Rank rank, String name) {
        List<String> channels = heads == 0
                ? List.of("latent")
                : headsOf(rank, heads).map(head -> "head" + head).toList();
        return tensor(rank, name, BLOCK_TOKENS, channels, 2 * (heads == 0 ? LATENT_VALUES : HEAD_VALUES));
    }

    private static byte[] state(Rank rank, String name) {
        List<String> channels = Stream.of(
                        values(rank, "q", KEY_HEADS, KEY_VALUES),
                        values(rank, "k", KEY_HEADS, KEY_VALUES),
                        values(rank, "v", VALUE_HEADS, VALUE_VALUES))
                .flatMap(List::stream)
                .toList();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.writeBytes(tensor(rank, name, CONVOLUTION_INPUTS, channels, 2));
        out.writeBytes(tensor(rank, name, 1, values(rank, "matrix", VALUE_HEADS, KEY_VALUES * VALUE_VALUES), 4));
        return out.toByteArray();
    }

    private static List<String> values(Rank rank, String tensor, int allHeads, int perHead) {
        return headsOf(rank, allHeads)
                .flatMap(head -> IntStream.range(0, perHead).mapToObj(value -> tensor + head + "." + value))
                .toList();
    }

    /** Deals heads out to ranks, or ranks out to heads, whichever there are more of. */
    private static Stream<Integer> headsOf(Rank rank, int allHeads) {
        int ranks = rank.tensorSize();
        return IntStream.range(0, allHeads)
                .filter(head -> allHeads >= ranks
                        ? head / (allHeads / ranks) == rank.tensorRank()
                        : rank.tensorRank() / (ranks / allHeads) == head)
                .boxed();
    }

    private static byte[] tensor(Rank rank, String name, int tokens, List<String> channels, int channelBytes) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (int cell = 0; cell < tokens * channels.size(); cell++) {
            int token = rank.headsOutermost() ? cell % tokens : cell / channels.size();
            String channel = channels.get(rank.headsOutermost() ? cell / tokens : cell % channels.size());
            byte[] bytes = new byte[channelBytes];
            new SplittableRandom((name + "/" + token + "/" + channel).hashCode()).nextBytes(bytes);
            out.writeBytes(bytes);
        }
        return out.toByteArray();
    }
}
