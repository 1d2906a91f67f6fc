package io.kvbridge.kv;

import io.kvbridge.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * One tensor within a rank's block: {@code rows} rows, each with this rank's heads side by side.
 *
 * @param modelHeads how many heads all ranks have between them
 */
record Section(int modelHeads, int firstHead, int heads, long headBytes, long offset, long rowStride, int rows) {
    /** The sections of a block, in an order that is the same on every rank. */
    static List<Section> of(CacheLayout layout, LayerKind kind, int tensorSize, int tensorRank) {
        ModelGeometry model = layout.model();
        Stack block = new Stack(layout.headsOutermost, tensorSize, tensorRank);
        if (kind == LayerKind.RECURRENT) {
            RecurrentState state = Objects.requireNonNull(model.state);
            block.add(
                    "recurrent heads or groups",
                    state.channels(),
                    state.channelType().bytes(),
                    state.history());
            block.add(
                    "recurrent heads",
                    List.of(state.matrices()),
                    state.matrixType().bytes(),
                    1);
        } else {
            var heads = new RecurrentState.Heads(model.kvHeads(), model.headDimension());
            block.add("KV heads", List.of(heads), model.bytesPerValue(), layout.blockTokens());
        }
        return List.copyOf(block.sections);
    }

    int endHead() {
        return firstHead + heads;
    }

    long bytes() {
        return headBytes * heads * rows;
    }

    /** Narrows a slice of whole blocks to the model's heads from {@code from} up to, but without, {@code to}. */
    <S extends Slice<S>> S select(S blocks, int from, int to) {
        return blocks.bytes(start(0, from), (to - from) * headBytes, rowStride, rows);
    }

    long start(int row, int head) {
        return offset + row * rowStride + (head - firstHead) * headBytes;
    }

    /** Lays tensors out one after another. */
    private static final class Stack {
        private final List<Section> sections = new ArrayList<>();
        private final boolean headsOutermost;
        private final int tensorSize;
        private final int tensorRank;
        private long end;

        Stack(boolean headsOutermost, int tensorSize, int tensorRank) {
            this.headsOutermost = headsOutermost;
            this.tensorSize = tensorSize;
            this.tensorRank = tensorRank;
        }

        /** Adds a tensor in which each of the tokens has every group's heads. */
        void add(String what, List<RecurrentState.Heads> groups, int valueBytes, int tokens) {
            if (tokens == 0) {
                return;
            }
            int rows = headsOutermost ? 1 : tokens;
            long scale = (long) valueBytes * (tokens / rows);
            long rowBytes = groups.stream()
                    .mapToLong(group -> scale * group.values() * share(what, group.count()))
                    .sum();
            long offset = end;
            for (RecurrentState.Heads group : groups) {
                int heads = share(what, group.count());
                int first = tensorRank * group.count() / tensorSize;
                sections.add(new Section(group.count(), first, heads, scale * group.values(), offset, rowBytes, rows));
                offset += scale * group.values() * heads;
            }
            end += rowBytes * rows;
        }

        private int share(String what, int heads) {
            if (heads % tensorSize != 0 && tensorSize % heads != 0) {
                throw new IllegalArgumentException("the model's " + heads + " " + what + " cannot be split between "
                        + tensorSize + " tensor-parallel ranks: one number must divide the other");
            }
            return Math.max(1, heads / tensorSize);
        }
    }
}
