package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds two values of a group that a description puts in the same bytes. A handoff would overwrite one of them. */
public final class Overlaps {
    private static final int MAX_RUNS = 1 << 22;

    private Overlaps() {}

    /** Throws {@link IllegalArgumentException}, naming the fields, if any values of the group share a byte. */
    public static void refuse(Group group) {
        Map<Integer, List<Box>> boxes = new HashMap<>();
        Map<Integer, List<Field.Id>> fields = new HashMap<>();
        for (Field field : group.fields()) {
            for (Piece piece : field.pieces()) {
                List<Box.Loop> loops = piece.axes().stream()
                        .map(axis -> new Box.Loop(axis.size(), axis.stride(), axis.stride()))
                        .toList();
                boxes.computeIfAbsent(piece.plane(), _ -> new ArrayList<>())
                        .add(new Box(
                                piece.offset(), piece.offset(), field.meaning().valueBytes(), loops));
                fields.computeIfAbsent(piece.plane(), _ -> new ArrayList<>()).add(field.id());
            }
        }
        Set<List<Box>> seen = new HashSet<>();
        boxes.forEach((plane, inPlane) -> {
            if (seen.add(inPlane) && overlap(Box.merged(inPlane))) {
                throw new IllegalArgumentException("two values share bytes among "
                        + fields.getOrDefault(plane, List.of()).stream()
                                .distinct()
                                .limit(6)
                                .toList()
                        + "; check the offsets and strides, and leave out a layer that only reads another's cache");
            }
        });
    }

    private static boolean overlap(List<Box> boxes) {
        double total = boxes.stream()
                .mapToDouble(
                        box -> box.loops().stream().mapToDouble(Box.Loop::count).reduce(1, (a, b) -> a * b))
                .sum();
        if (total > MAX_RUNS) {
            throw new IllegalArgumentException("padding cuts a block into more than " + MAX_RUNS + " runs");
        }
        long[] starts = new long[(int) total];
        long[] ends = new long[starts.length];
        int count = 0;
        for (Box whole : boxes) {
            for (Box box : whole.withOneLoop(MAX_RUNS)) {
                Box.Loop loop = box.loops().getFirst();
                for (long turn = 0; turn < loop.count(); turn++, count++) {
                    starts[count] = box.from() + turn * loop.fromStride();
                    ends[count] = starts[count] + box.length();
                }
            }
        }
        Arrays.sort(starts);
        Arrays.sort(ends);
        for (int run = 1; run < count; run++) {
            if (starts[run] < ends[run - 1]) {
                return true;
            }
        }
        return false;
    }
}
