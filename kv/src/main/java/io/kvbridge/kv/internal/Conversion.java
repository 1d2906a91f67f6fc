package io.kvbridge.kv.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * How tokens get from a block of one plane to a block of another. All the layers that are laid out alike share one, so
 * the work is done once for them, and then remembered.
 */
final class Conversion {
    /** Well below the bridge's limit on copies in flight with one peer, each of which is checked against the others. */
    static final int MAX_COPIES = 1 << 14;

    /** A prompt can end anywhere in a block, so with long blocks there are too many cases to remember them all. */
    private static final int MAX_REMEMBERED_BOXES = 1 << 14;

    private final Spec spec;
    private final Map<Segment, List<Box>> known = new ConcurrentHashMap<>();
    private int remembered;

    /** Both sides' paging, counted in entries, and the pieces that go between the two planes. */
    record Spec(Paging from, Paging to, List<Pairing> pairings) {}

    /** What goes from one piece to another for a single token. */
    record Pairing(Piece from, Piece to, List<Box> boxes) {}

    /** Consecutive tokens that lie in one table entry on each side, and how far into those entries they start. */
    record Segment(int fromStart, int toStart, int tokens) {}

    Conversion(Spec spec) {
        this.spec = spec;
    }

    Spec spec() {
        return spec;
    }

    /** The boxes, of one loop each, that move a segment. There are none if the two ranks share none of its tokens. */
    List<Box> boxes(Segment segment) {
        List<Box> boxes = known.get(segment);
        if (boxes == null) {
            boxes = workOut(segment);
            remember(segment, boxes);
        }
        return boxes;
    }

    private synchronized void remember(Segment segment, List<Box> boxes) {
        if (remembered > MAX_REMEMBERED_BOXES) {
            known.clear();
            remembered = 0;
        }
        remembered += boxes.size() + 1;
        known.put(segment, boxes);
    }

    private List<Box> workOut(Segment segment) {
        List<Box> boxes = new ArrayList<>();
        for (Pairing pairing : spec.pairings()) {
            List<Stretch> tokens = Stretch.cover(
                    segment.tokens(),
                    token -> offset(pairing.from(), spec.from().slot(segment.fromStart() + token)),
                    token -> offset(pairing.to(), spec.to().slot(segment.toStart() + token)));
            boxes.addAll(Stretch.repeat(pairing.boxes(), tokens));
        }
        return Box.merged(boxes).stream()
                .flatMap(box -> box.withOneLoop(MAX_COPIES).stream())
                .toList();
    }

    private static long offset(Piece piece, int slot) {
        return slot == Paging.ELSEWHERE ? Piece.ABSENT : piece.offsetOf(Axis.TOKEN, slot);
    }
}
