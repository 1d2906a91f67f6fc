package io.kvbridge.store.internal.client;

import io.kvbridge.Part;
import io.kvbridge.Slice;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.store.internal.wire.Granted;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The same bytes of several entries, and the caller's blocks that they go to or come from.
 *
 * @param entries for each block of the view, the position of its entry among the call's
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record Move(View blocks, int[] entries, long offset, long length, long stride, long count) {
    /** The view's blocks that lie in one part of a grant, and their positions there. */
    private record Selection(int part, int[] own, int[] granted) {}

    /**
     * Starts a copy for each move and each part of the grant that it touches.
     *
     * @param seats by the position of the entry among the call's
     */
    static void start(List<Move> moves, Map<Integer, Granted.Seat> seats, Transfer transfer, boolean writing) {
        IdentityHashMap<int[], List<Selection>> selections = new IdentityHashMap<>();
        for (Move move : moves) {
            for (Selection selection : selections.computeIfAbsent(move.entries, entries -> select(entries, seats))) {
                View own = narrow(move.blocks, selection.own);
                Part granted = narrow(transfer.part(selection.part), selection.granted);
                if (move.length * move.count != granted.blockBytes(0)) {
                    granted = granted.bytes(move.offset, move.length, move.stride, move.count);
                }
                var _ = writing ? transfer.copy(own, granted) : transfer.copy(granted, own);
            }
        }
    }

    private static List<Selection> select(int[] entries, Map<Integer, Granted.Seat> seats) {
        Map<Integer, List<int[]>> byPart = new TreeMap<>();
        for (int block = 0; block < entries.length; block++) {
            Granted.Seat seat = seats.get(entries[block]);
            if (seat != null) {
                byPart.computeIfAbsent(seat.part(), _ -> new ArrayList<>()).add(new int[] {block, seat.block()});
            }
        }
        List<Selection> selections = new ArrayList<>();
        byPart.forEach((part, pairs) -> selections.add(new Selection(
                part,
                pairs.stream().mapToInt(pair -> pair[0]).toArray(),
                pairs.stream().mapToInt(pair -> pair[1]).toArray())));
        return selections;
    }

    /** The bridge checks and sends a range for less than a list. */
    private static <S extends Slice<S>> S narrow(S slice, int[] positions) {
        for (int i = 1; i < positions.length; i++) {
            if (positions[i] != positions[0] + i) {
                return slice.blocks(positions);
            }
        }
        return slice.blockRange(positions[0], positions[0] + positions.length);
    }
}
