package io.kvbridge.kv;

import io.kvbridge.kv.internal.Axis;
import io.kvbridge.kv.internal.Field;
import io.kvbridge.kv.internal.Piece;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * One tensor within a block of a {@link Shard}: rows of heads of values. A row is a token, or one of a convolution's
 * last inputs.
 *
 * @param offset where the tensor begins in each block of its plane
 */
record Section(Content content, int plane, int firstHead, long offset, Axis rows, Axis heads, Axis values) {
    static final String INPUT = "input";
    static final String VALUE = "value";

    /**
     * What a tensor holds over all ranks.
     *
     * @param tokensPerEntry how many tokens a row stands for; 0 for recurrent state
     */
    record Content(int layer, String part, ValueType type, int modelHeads, int values, int tokensPerEntry) {
        long headBytes() {
            return (long) values * type.bytes();
        }
    }

    Field field() {
        List<Axis> axes =
                Stream.of(rows, heads, values).filter(axis -> axis.size() > 1).toList();
        SortedMap<String, Integer> sizes = new TreeMap<>();
        axes.stream()
                .filter(axis -> axis.name().equals(INPUT) || axis.name().equals(VALUE))
                .forEach(axis -> sizes.put(axis.name(), axis.size()));
        ValueType type = content.type();
        return new Field(
                new Field.Id(content.layer(), content.part()),
                new Field.Meaning(type.name(), type.bytes(), content.modelHeads(), content.tokensPerEntry(), sizes),
                firstHead,
                heads.size(),
                List.of(new Piece(plane, offset, axes, List.of())));
    }

    /** Where a value of one of the model's heads lies in the block. */
    long offsetOf(int row, int head, int value) {
        return offset + row * rows.stride() + (head - firstHead) * heads.stride() + value * values.stride();
    }

    /** Visits every value, in runs that are contiguous both in the block and in the row of the whole model. */
    void forEachRun(RunVisitor visitor) {
        int bytes = content.type().bytes();
        int valuesInRun = values.stride() == bytes ? values.size() : 1;
        int headsInRun = values.stride() == bytes && heads.stride() == content.headBytes() ? heads.size() : 1;
        for (int row = 0; row < rows.size(); row++) {
            for (int head = firstHead; head < firstHead + heads.size(); head += headsInRun) {
                for (int value = 0; value < values.size(); value += valuesInRun) {
                    visitor.visit(row, head, value, (long) headsInRun * valuesInRun * bytes);
                }
            }
        }
    }

    interface RunVisitor {
        void visit(int row, int head, int value, long bytes);
    }
}
