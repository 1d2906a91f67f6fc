package io.kvbridge.kv;

import io.kvbridge.kv.internal.Digests;
import io.kvbridge.kv.internal.EntryShape;
import io.kvbridge.kv.internal.Field;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.ShapeCodec;
import io.kvbridge.kv.internal.Writer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * How a model's cache is cut into the entries of a prefix store. Engines that differ in their ranks, block sizes
 * and orders get the same layout, and so can read each other's entries. Connectors only make one and pass it to
 * the store; its other methods are for the store itself. Immutable.
 */
public final class EntryLayout {
    private static final Comparator<Field.Id> FIELD_ORDER =
            Comparator.comparingInt(Field.Id::layer).thenComparing(Field.Id::part);

    private final String model;
    private final int entryTokens;
    private final String tag;

    /** By window, longest first. */
    private final SortedMap<Integer, SortedMap<Field.Id, Field.Meaning>> kinds =
            new TreeMap<>(Comparator.reverseOrder());

    private final Map<List<Integer>, EntryShape> shapes = new ConcurrentHashMap<>();
    private final Map<List<?>, Route> routes = new ConcurrentHashMap<>();
    private final Set<String> checkedRanks = ConcurrentHashMap.newKeySet();

    private EntryLayout(List<RankShape> ranks, int entryTokens) {
        this.entryTokens = Checks.within(entryTokens, 1, Checks.MAX_BLOCK_TOKENS, "the number of tokens in an entry");
        long stages =
                ranks.stream().map(rank -> rank.place().stage()).distinct().count();
        if (ranks.isEmpty() || stages != ranks.getFirst().place().stages()) {
            throw new IllegalArgumentException(
                    "an entry holds every layer, so name a rank of each pipeline stage; these have " + stages + ": "
                            + ranks);
        }
        model = ranks.getFirst().model();
        ranks.stream()
                .flatMap(rank -> rank.groups().stream())
                .forEach(group -> group.fields()
                        .forEach(field -> kinds.computeIfAbsent(group.window(), _ -> new TreeMap<>(FIELD_ORDER))
                                .put(field.id(), field.meaning())));
        ranks.forEach(this::requireFits);
        Writer out = new Writer().text(model).number(entryTokens);
        out.list(
                kinds.entrySet(),
                kind -> out.number(kind.getKey())
                        .list(
                                kind.getValue().entrySet(),
                                field -> ShapeCodec.write(out, field.getKey(), field.getValue())));
        tag = HexFormat.of().formatHex(Digests.sha256(out.toBytes()));
        kinds.keySet().forEach(window -> shape(window, 0));
    }

    /**
     * The layout for an engine.
     *
     * @param ranks the {@linkplain KvCache#shape shapes} of its ranks. One rank of each pipeline stage is enough
     * @param entryTokens the tokens in an entry. Engines share entries only if they agree on it. Copies are fewest
     *     if it is the engine's block size
     * @throws IllegalArgumentException if a stage is missing, or the ranks are of different models
     */
    public static EntryLayout of(List<CacheShape> ranks, int entryTokens) {
        return new EntryLayout(ranks.stream().map(rank -> rank.shape).toList(), entryTokens);
    }

    /** The tokens in an entry. */
    public int entryTokens() {
        return entryTokens;
    }

    /** A SHA-256 in hex of the model's name, the tokens in an entry, and what every layer caches. */
    public String tag() {
        return tag;
    }

    /** The entries that together hold a prefix of this many whole entries' tokens. */
    public List<Run> runs(int prefixEntries) {
        int tokens =
                Checks.within(prefixEntries, 1, Checks.MAX_TOKENS / entryTokens, "the number of entries") * entryTokens;
        List<Run> runs = new ArrayList<>();
        for (int window : kinds.keySet()) {
            if (window == Group.ALL_TOKENS) {
                runs.add(new Run("", window, 0, tokens));
            } else if (window == Group.STATE) {
                runs.add(new Run("state", window, 0, entryTokens));
            } else {
                int start = Math.max(0, tokens - window);
                int firstWhole = Math.ceilDiv(start, entryTokens) * entryTokens;
                if (start < firstWhole) {
                    runs.add(new Run("start of window " + window, window, start, firstWhole));
                }
                if (firstWhole < tokens) {
                    runs.add(new Run("window " + window, window, firstWhole, tokens));
                }
            }
        }
        return runs;
    }

    /**
     * Plans this rank's share in storing the whole entries among the slots' tokens, and keeps the slots' blocks held
     * until the result is closed.
     */
    public EntryCopies saving(Slots slots) {
        slots.requireWholeTable();
        return new EntryCopies(this, slots, true);
    }

    /**
     * Plans to fill what the slots lack, and keeps their blocks held until the result is closed.
     *
     * @throws io.kvbridge.ConflictException if a block is still being loaded
     * @throws IllegalArgumentException if the cache has windows or state, and the slots end within an entry or are a chunk that does not end them
     */
    public EntryCopies loading(Slots slots) {
        if ((slots.tokens() % entryTokens != 0 || !slots.chunk.last())
                && !kinds.keySet().equals(Set.of(Group.ALL_TOKENS))) {
            throw new IllegalArgumentException("windows and state are stored only at multiples of " + entryTokens
                    + " tokens, so claim the slots for the prefix alone; these are for " + slots.tokens() + " tokens");
        }
        return new EntryCopies(this, slots, false);
    }

    Route route(Run run, RankShape rank, boolean saving) {
        return routes.computeIfAbsent(List.of(run.shape, rank.digest(), saving), _ -> run.shape.route(rank, saving));
    }

    void requireFits(RankShape rank) {
        if (checkedRanks.contains(rank.digest())) {
            return;
        }
        for (Group group : rank.groups()) {
            Map<Field.Id, Field.Meaning> kind = kinds.getOrDefault(group.window(), new TreeMap<>(FIELD_ORDER));
            for (Field field : group.fields()) {
                if (!rank.model().equals(model) || !field.meaning().equals(kind.get(field.id()))) {
                    throw new IllegalArgumentException(
                            "the entries of '" + model + "' do not hold " + field.id() + " as " + rank + " has it");
                }
            }
        }
        checkedRanks.add(rank.digest());
    }

    private EntryShape shape(int window, int absentTokens) {
        return shapes.computeIfAbsent(
                List.of(window, absentTokens),
                _ -> new EntryShape(window, Objects.requireNonNull(kinds.get(window)), entryTokens, absentTokens));
    }

    @Override
    public String toString() {
        return "entries of " + entryTokens + " tokens of '" + model + "'";
    }

    /**
     * Entries of one size that follow each other. Those of full attention serve every longer prefix too. Those of a
     * window or of state serve only the prefix that they were stored for.
     */
    public final class Run {
        final int window;
        final int fromToken;
        final int toToken;
        private final String name;
        private final EntryShape shape;

        private Run(String name, int window, int fromToken, int toToken) {
            this.name = name;
            this.window = window;
            this.fromToken = fromToken;
            this.toToken = toToken;
            shape = shape(window, fromToken % entryTokens);
        }

        /** Empty for full attention. Otherwise it tells the run from the prefix's others, and never changes. */
        public String name() {
            return name;
        }

        /** How many entries there are. */
        public int count() {
            return toToken / entryTokens - fromToken / entryTokens;
        }

        /** The size of each. */
        public long entryBytes() {
            return shape.bytes();
        }
    }
}
