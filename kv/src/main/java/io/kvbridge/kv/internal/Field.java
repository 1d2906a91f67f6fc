package io.kvbridge.kv.internal;

import java.util.List;
import java.util.SortedMap;

/**
 * What one rank holds of one part of one layer: for instance layer 3's keys.
 *
 * @param heads how many heads this rank has, from {@code firstHead} on; 1 of 1 if the part is not split by head
 */
public record Field(Id id, Meaning meaning, int firstHead, int heads, List<Piece> pieces) {
    /** The name that both sides know the field by. */
    public record Id(int layer, String part) {
        @Override
        public String toString() {
            return "'" + part + "' of layer " + layer;
        }
    }

    /**
     * All that must be equal on both sides.
     *
     * @param tokensPerEntry how many tokens one position of the token axis stands for; 0 for recurrent state
     * @param sizes of the axes other than head and token, leaving out those of size 1
     */
    public record Meaning(
            String type, int valueBytes, int modelHeads, int tokensPerEntry, SortedMap<String, Integer> sizes) {
        @Override
        public String toString() {
            String unit = tokensPerEntry == 0
                    ? "a request"
                    : tokensPerEntry == 1 ? "a token" : "every " + tokensPerEntry + " tokens";
            return modelHeads + " heads of " + sizes + " " + type + " (" + valueBytes + " bytes) for " + unit;
        }
    }

    int endHead() {
        return firstHead + heads;
    }
}
