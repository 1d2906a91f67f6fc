package io.kvbridge.kv;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;

/**
 * A model drawn from a seed, and the value that belongs at each of its logical coordinates.
 *
 * @param entryTokens what every block size and interleave must be a multiple of
 */
record DrawnModel(long seed, List<Layer> layers, int window, int entryTokens) {
    enum Keeps {
        ALL,
        WINDOW,
        STATE
    }

    record Layer(Keeps keeps, List<Part> parts) {}

    /**
     * @param heads 0 for a part that every rank has whole
     * @param inputs the size of a second axis beside the values, as a convolution has
     */
    record Part(String name, int heads, int inputs, int values, int valueBytes, int tokensPerEntry) {
        boolean pairsWith(Part other) {
            return name.equals("k") && other.equals(new Part("v", heads, inputs, values, valueBytes, tokensPerEntry));
        }
    }

    static DrawnModel draw(long seed, Random random) {
        int entryTokens = pick(random, 1, 1, 1, 2);
        List<Layer> kinds = new ArrayList<>();
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            kinds.add(layer(random, entryTokens));
        }
        List<Layer> layers = new ArrayList<>();
        for (int count = 1 + random.nextInt(4); count > 0; count--) {
            layers.add(kinds.get(random.nextInt(kinds.size())));
        }
        return new DrawnModel(seed, layers, 1 + random.nextInt(12), entryTokens);
    }

    private static Layer layer(Random random, int entryTokens) {
        int heads = pick(random, 1, 2, 4);
        int bytes = pick(random, 1, 2, 4);
        int values = 1 + random.nextInt(4);
        if (random.nextInt(5) == 0) {
            return new Layer(
                    Keeps.STATE,
                    List.of(
                            new Part("conv.x", heads, 3, values, bytes, 1),
                            new Part("conv.b", pick(random, 1, 2), 3, 2, bytes, 1),
                            new Part("state", heads, 1, 2 * values, 4, 1)));
        }
        List<Part> parts = new ArrayList<>();
        if (random.nextInt(4) == 0) {
            parts.add(new Part("latent", 0, 1, 2 * values, bytes, 1));
        } else {
            parts.add(new Part("k", heads, 1, values, bytes, 1));
            parts.add(new Part("v", heads, 1, values + pick(random, 0, 0, 0, 1), bytes, 1));
        }
        if (random.nextInt(4) == 0) {
            parts.add(new Part("scale", heads, 1, 1, 4, 1));
        }
        if (random.nextInt(3) == 0) {
            parts.add(new Part("index", 0, 1, 3, 1, entryTokens));
        }
        return new Layer(random.nextInt(4) == 0 ? Keeps.WINDOW : Keeps.ALL, parts);
    }

    static int pick(Random random, int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    /** Never 0, which is what untouched memory holds. */
    byte value(int layer, String part, int head, int entry, int input, int value, int at) {
        long mixed = Objects.hash(seed, layer, part) * 0x9E3779B97F4A7C15L;
        for (int coordinate : new int[] {head, entry, input, value, at}) {
            mixed = (mixed ^ (mixed >>> 29) ^ coordinate) * 0xBF58476D1CE4E5B9L;
        }
        return (byte) (1 + (mixed >>> 33) % 255);
    }
}
