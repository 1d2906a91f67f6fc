package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;

/** Positions along one axis whose offsets rise evenly on both sides, from {@code from} and {@code to} on. */
record Stretch(long from, long to, Box.Loop loop) {
    /** Covers the indices below {@code count} that neither side finds {@link Piece#ABSENT}. */
    static List<Stretch> cover(int count, IntToLongFunction fromOffset, IntToLongFunction toOffset) {
        List<Stretch> stretches = new ArrayList<>();
        long firstFrom = 0;
        long firstTo = 0;
        long fromStride = 0;
        long toStride = 0;
        long length = 0;
        for (int index = 0; index < count; index++) {
            long from = fromOffset.applyAsLong(index);
            long to = from == Piece.ABSENT ? Piece.ABSENT : toOffset.applyAsLong(index);
            if (to == Piece.ABSENT) {
                continue;
            }
            if (length == 1 && from > firstFrom && to > firstTo) {
                fromStride = from - firstFrom;
                toStride = to - firstTo;
            } else if (length < 2 || from != firstFrom + length * fromStride || to != firstTo + length * toStride) {
                if (length > 0) {
                    stretches.add(new Stretch(firstFrom, firstTo, new Box.Loop(length, fromStride, toStride)));
                }
                firstFrom = from;
                firstTo = to;
                length = 0;
            }
            length++;
        }
        if (length > 0) {
            stretches.add(new Stretch(firstFrom, firstTo, new Box.Loop(length, fromStride, toStride)));
        }
        return stretches;
    }

    /** Every box along every stretch. */
    static List<Box> repeat(List<Box> boxes, List<Stretch> stretches) {
        return boxes.stream().flatMap(box -> stretches.stream().map(box::along)).toList();
    }
}
