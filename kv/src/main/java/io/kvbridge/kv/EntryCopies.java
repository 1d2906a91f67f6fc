package io.kvbridge.kv;

import io.kvbridge.View;
import io.kvbridge.kv.internal.Blocks;
import io.kvbridge.kv.internal.Copy;
import io.kvbridge.kv.internal.EntryShape;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.TokenRange;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The copies between one rank's slots and a store's entries. It is for the store, which closes it once they have
 * all settled.
 */
public final class EntryCopies implements AutoCloseable {
    private final Slots slots;
    private final boolean saving;
    private final int prefixEntries;
    private final Map<EntryLayout.Run, List<Part>> parts = new LinkedHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    /** The same bytes of several entries, and the blocks that have them on this rank. */
    public interface Visitor {
        /**
         * Block {@code i} of the view, which has one plane, belongs to the run's entry {@code entries[i]}. Within that
         * entry it is {@code count} runs of {@code length} bytes, {@code stride} apart, from {@code offset} on.
         */
        void visit(View blocks, int[] entries, long offset, long length, long stride, long count);
    }

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Part(View blocks, int[] entries, Copy.End inEntry) {}

    EntryCopies(EntryLayout layout, Slots slots, boolean saving) {
        layout.requireFits(slots.cache.shape);
        this.slots = slots;
        this.saving = saving;
        int end = slots.chunk.to();
        prefixEntries = saving ? end / layout.entryTokens() : Math.ceilDiv(end, layout.entryTokens());
        LayerGates gates = slots.takeGates();
        Blocks<View> mine = slots.held();
        boolean endsPrompt = slots.chunk.last() && end % layout.entryTokens() == 0;
        for (EntryLayout.Run run : prefixEntries == 0 ? List.<EntryLayout.Run>of() : layout.runs(prefixEntries)) {
            if (run.window == Group.ALL_TOKENS || endsPrompt) {
                parts.put(run, plan(layout, run, mine, gates));
            }
        }
        slots.holds.retain();
        try {
            if (!saving) {
                slots.cache.loading.begin(slots);
            }
        } catch (RuntimeException | Error e) {
            slots.holds.release();
            throw e;
        }
    }

    private List<Part> plan(EntryLayout layout, EntryLayout.Run run, Blocks<View> mine, LayerGates gates) {
        int entryTokens = layout.entryTokens();
        int firstEntry = run.fromToken / entryTokens;
        List<Integer> lacking = slots.firstLacking();
        List<Part> planned = new ArrayList<>();
        IdentityHashMap<List<Integer>, int[]> entryLists = new IdentityHashMap<>();
        for (Copy copy : layout.route(run, slots.cache.shape, saving)
                .copies(ends -> saving ? saved(run, entryTokens) : loaded(run, ends.toGroup(), lacking))) {
            Copy.End inEntry = saving ? copy.to() : copy.from();
            View blocks = mine.find(saving ? copy.from() : copy.to(), copy.layer());
            int[] entries = entryLists.computeIfAbsent(
                    inEntry.blocks(),
                    numbers -> numbers.stream()
                            .mapToInt(entry -> entry - firstEntry)
                            .toArray());
            planned.add(new Part(gates.guard(blocks, copy.layers()), entries, inEntry));
        }
        return planned;
    }

    private TokenRange saved(EntryLayout.Run run, int entryTokens) {
        int skipped = Math.max(slots.skippedTokens(), slots.chunk.from()) / entryTokens * entryTokens;
        return range(run, run.window == Group.ALL_TOKENS ? skipped : 0);
    }

    private TokenRange loaded(EntryLayout.Run run, int group, List<Integer> lacking) {
        int lacked = lacking.get(group)
                * slots.cache.shape.groups().get(group).paging().span();
        return range(run, Math.max(lacked, run.window == Group.ALL_TOKENS ? slots.chunk.from() : 0));
    }

    private TokenRange range(EntryLayout.Run run, int firstToken) {
        if (run.window == Group.STATE) {
            return TokenRange.STATE;
        }
        int from = Math.max(firstToken, run.fromToken);
        int to = Math.min(slots.chunk.to(), run.toToken);
        return from < to ? new TokenRange(from, to, slots.chunk.last()) : TokenRange.NONE;
    }

    /** The length of the prefix, in entries. */
    public int prefixEntries() {
        return prefixEntries;
    }

    /** The runs that take part. */
    public List<EntryLayout.Run> runs() {
        return List.copyOf(parts.keySet());
    }

    /** Visits the copies of one of the {@link #runs}, lowest layers first. This rank may have none. */
    public void forEach(EntryLayout.Run run, Visitor visitor) {
        for (Part part : parts.getOrDefault(run, List.of())) {
            Copy.End end = part.inEntry();
            visitor.visit(
                    part.blocks(), part.entries(), EntryShape.offsetOf(end), end.length(), end.stride(), end.count());
        }
    }

    /** Equal for ranks whose shares, one for each {@link #rank}, fill an entry exactly. */
    public String division() {
        RankShape shape = slots.cache.shape;
        int context = shape.groups().stream()
                .mapToInt(group -> group.paging().contextSize())
                .max()
                .orElse(1);
        return shape.place().tensorSize() + "x" + shape.place().stages()
                + (shape.place().stages() == 1 ? "/" + context : "");
    }

    /** This rank's number in its engine. */
    public int rank() {
        return slots.cache.shape.place().rank();
    }

    /** Lets the slots' blocks go, once the engine has closed the slots too. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            if (!saving) {
                slots.cache.loading.end(slots);
            }
            slots.holds.release();
        }
    }
}
