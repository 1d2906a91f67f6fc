package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Bytes that go from one block to another: a run of {@code length} bytes at {@code from} in the source and {@code to} in
 * the destination, repeated by nested loops.
 */
record Box(long from, long to, long length, List<Loop> loops) {
    private static final Comparator<Loop> INNER_FIRST =
            Comparator.comparingLong(Loop::fromStride).thenComparingLong(Loop::toStride);

    record Loop(long count, long fromStride, long toStride) {
        static final Loop ONCE = new Loop(1, 0, 0);
    }

    /** This box, shifted and repeated as a stretch of one axis says. */
    Box along(Stretch stretch) {
        List<Loop> more =
                Stream.concat(loops.stream(), Stream.of(stretch.loop())).toList();
        return new Box(from + stretch.from(), to + stretch.to(), length, more);
    }

    /** A box for each turn of all loops but the longest, which is the one that a copy can express. */
    List<Box> withOneLoop(int most) {
        List<Loop> rest = new ArrayList<>(loops);
        rest.sort(Comparator.comparingLong(Loop::count));
        Loop kept = rest.isEmpty() ? Loop.ONCE : rest.removeLast();
        List<Box> boxes = List.of(new Box(from, to, length, List.of(kept)));
        for (Loop loop : rest) {
            if (loop.count() * boxes.size() > most) {
                throw new IllegalArgumentException("the layouts differ so much that one block would take over " + most
                        + " copies of " + length + "-byte runs; keep the same axis innermost on both sides");
            }
            List<Box> unrolled = new ArrayList<>();
            for (long turn = 0; turn < loop.count(); turn++) {
                for (Box box : boxes) {
                    unrolled.add(new Box(
                            box.from + turn * loop.fromStride(), box.to + turn * loop.toStride(), length, box.loops));
                }
            }
            boxes = unrolled;
        }
        return boxes;
    }

    /** The same bytes in as few boxes, with runs as long, as simple rules find. Equal layouts end up as one run. */
    static List<Box> merged(List<Box> boxes) {
        List<Box> current = boxes.stream().map(Box::simplified).toList();
        while (true) {
            List<Box> next = amongAlike(current, Box::loops, Box::joinNeighbours);
            if (next.size() == current.size()) {
                next = amongAlike(current, box -> List.of(box.length, box.loops), Box::foldRepeats);
            }
            if (next.size() == current.size()) {
                return current;
            }
            current = next;
        }
    }

    private static List<Box> amongAlike(List<Box> boxes, Function<Box, ?> likeness, UnaryOperator<List<Box>> merge) {
        Map<Object, List<Box>> alike = new LinkedHashMap<>();
        boxes.stream()
                .sorted(Comparator.comparingLong(Box::from))
                .forEach(box -> alike.computeIfAbsent(likeness.apply(box), _ -> new ArrayList<>())
                        .add(box));
        return alike.values().stream()
                .flatMap(some -> merge.apply(some).stream())
                .map(Box::simplified)
                .toList();
    }

    /** Runs that follow each other on both sides become one run. */
    private static List<Box> joinNeighbours(List<Box> boxes) {
        List<Box> joined = new ArrayList<>();
        for (Box box : boxes) {
            Box last = joined.isEmpty() ? null : joined.getLast();
            if (last != null && box.from == last.from + last.length && box.to == last.to + last.length) {
                joined.set(joined.size() - 1, new Box(last.from, last.to, last.length + box.length, last.loops));
            } else {
                joined.add(box);
            }
        }
        return joined;
    }

    /** Equal boxes at even distances become one box with one more loop. */
    private static List<Box> foldRepeats(List<Box> boxes) {
        Box origin = new Box(0, 0, boxes.getFirst().length, boxes.getFirst().loops);
        return Stretch.cover(boxes.size(), i -> boxes.get(i).from, i -> boxes.get(i).to).stream()
                .map(origin::along)
                .toList();
    }

    /** Drops loops of one turn, and merges each loop into the run or the loop that it continues on both sides. */
    private Box simplified() {
        long run = length;
        List<Loop> kept = new ArrayList<>();
        for (Loop loop : loops.stream().sorted(INNER_FIRST).toList()) {
            Loop inner = kept.isEmpty() ? null : kept.getLast();
            if (loop.count() == 1 || (loop.fromStride() == run && loop.toStride() == run)) {
                run *= loop.count();
            } else if (inner != null
                    && loop.fromStride() == inner.count() * inner.fromStride()
                    && loop.toStride() == inner.count() * inner.toStride()) {
                kept.set(kept.size() - 1, new Loop(inner.count() * loop.count(), inner.fromStride(), inner.toStride()));
            } else {
                kept.add(loop);
            }
        }
        return new Box(from, to, run, List.copyOf(kept));
    }
}
