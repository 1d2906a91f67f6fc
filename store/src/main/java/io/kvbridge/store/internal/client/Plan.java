package io.kvbridge.store.internal.client;

import io.kvbridge.View;
import io.kvbridge.kv.EntryCopies;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.internal.wire.Question;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a get or a put is to move, before any node has been asked. */
public final class Plan {
    final int keyCount;
    final List<Section> sections = new ArrayList<>();

    /** Null for a get. */
    final Question.@Nullable Writer writer;

    private final @Nullable EntryCopies copies;

    /**
     * Entries of one size, and their moves.
     *
     * @param own whether they are the caller's keys, and not the windows or state at their end
     */
    record Section(Stretch entries, List<Move> moves, boolean own) {
        /** The entries of which this rank has any byte to move. */
        BitSet needed() {
            BitSet needed = new BitSet();
            moves.stream()
                    .map(Move::entries)
                    .distinct()
                    .flatMapToInt(IntStream::of)
                    .forEach(needed::set);
            return needed;
        }
    }

    private Plan(int keyCount, Question.@Nullable Writer writer, @Nullable EntryCopies copies) {
        this.keyCount = keyCount;
        this.writer = writer;
        this.copies = copies;
    }

    /** Each entry is one block of the view, plane after plane. */
    public static Plan of(Stretch keys, long entryBytes, View view, boolean writing) {
        return of(keys, entryBytes, view, writing ? Question.Writer.WHOLE : null);
    }

    public static Plan of(Stretch keys, long entryBytes, View view, Question.@Nullable Writer writer) {
        int[] entries = IntStream.range(0, keys.size()).toArray();
        List<Move> moves = new ArrayList<>();
        long offset = 0;
        for (int plane = 0; plane < view.planeCount(); plane++) {
            long length = view.blockBytes(plane);
            moves.add(new Move(view.planeRange(plane, plane + 1), entries, offset, length, length, 1));
            offset += length;
        }
        if (view.blockCount() != keys.size() || offset != entryBytes) {
            throw new IllegalArgumentException(
                    "the keys are for " + keys.size() + " entries of " + entryBytes + " bytes, but the view has "
                            + view.blockCount() + " blocks of " + offset + " bytes over all its planes");
        }
        Plan plan = new Plan(keys.size(), writer, null);
        plan.sections.add(new Section(keys, moves, true));
        return plan;
    }

    /** Takes the copies over, and closes them if it throws. */
    public static Plan of(Stretch keys, EntryCopies copies, boolean writing) {
        try {
            if (keys.first() != 0 || keys.size() < copies.prefixEntries()) {
                throw new IllegalArgumentException("the slots need the prompt's first " + copies.prefixEntries()
                        + " keys, but got " + keys.size() + " from key " + keys.first() + " on");
            }
            Stretch prefix = keys.range(0, copies.prefixEntries());
            Question.Writer writer =
                    new Question.Writer(KeyMaker.shortHash(copies.division()), copies.rank(), Question.Writer.ENGINE);
            Plan plan = new Plan(prefix.size(), writing ? writer : null, copies);
            for (EntryLayout.Run run : copies.runs()) {
                List<Move> moves = new ArrayList<>();
                copies.forEach(
                        run,
                        (blocks, entries, offset, length, stride, count) ->
                                moves.add(new Move(blocks, entries, offset, length, stride, count)));
                boolean own = run.name().isEmpty();
                plan.sections.add(new Section(own ? prefix : Ends.of(prefix, run), moves, own));
            }
            return plan;
        } catch (RuntimeException | Error e) {
            copies.close();
            throw e;
        }
    }

    void close() {
        if (copies != null) {
            copies.close();
        }
    }
}
