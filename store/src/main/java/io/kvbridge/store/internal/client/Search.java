package io.kvbridge.store.internal.client;

import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.spi.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A look-up or a peek. It finds the longest prefix of full attention, and then the last position in it at which
 * the windows and the state were stored.
 */
public final class Search extends Job implements Prefix {
    /** Each try costs a round of questions. */
    private static final int MAX_POSITIONS_TRIED = 4;

    private final Stretch keys;
    private final int entryTokens;
    private final @Nullable EntryLayout layout;
    private final @Nullable Duration holdFor;
    private final List<Sweep> sweeps = new ArrayList<>();
    private int length;

    private Search(
            Cluster cluster,
            Stretch keys,
            int entryTokens,
            @Nullable EntryLayout layout,
            Duration timeout,
            @Nullable Duration holdFor) {
        super(cluster, timeout);
        this.keys = keys;
        this.entryTokens = entryTokens;
        this.layout = layout;
        this.holdFor = holdFor;
    }

    /** A search with no {@code holdFor} only peeks. */
    public static Prefix start(
            Cluster cluster,
            Stretch keys,
            int entryTokens,
            @Nullable EntryLayout layout,
            Duration timeout,
            @Nullable Duration holdFor) {
        cluster.requireOpen();
        Search search = new Search(cluster, keys, entryTokens, layout, timeout, holdFor);
        search.step(search::begin);
        return search;
    }

    private void begin() {
        List<EntryLayout.Run> runs = layout == null ? List.of() : layout.runs(1);
        if (!runs.isEmpty() && !runs.getFirst().name().isEmpty()) {
            findEnd(keys.size(), null);
            return;
        }
        Sweep chain = sweep(keys);
        chain.findPrefix(() -> {
            chain.keep(chain.leading());
            if (runs.size() > 1) {
                findEnd(chain.leading(), chain);
            } else {
                length = chain.leading();
            }
        });
    }

    private Sweep sweep(Stretch entries) {
        Sweep sweep = new Sweep(this, entries, holdFor);
        sweeps.add(sweep);
        return sweep;
    }

    /**
     * The longest prefix is the likeliest to have its state. Failing that, one entry of each shorter prefix shows
     * which are worth trying.
     */
    private void findEnd(int longest, @Nullable Sweep chain) {
        tryEnds(longest == 0 ? List.of() : List.of(longest), chain, () -> {
            List<Stretch> ends = IntStream.range(1, longest)
                    .mapToObj(end -> keys.range(0, end))
                    .toList();
            List<Entry> samples = ends.stream()
                    .map(end -> Ends.sample(end, Objects.requireNonNull(layout)))
                    .toList();
            // A question names one size of entry, and a window's first entry is shorter than its others.
            Map<Long, List<Integer>> bySize = IntStream.range(0, samples.size())
                    .boxed()
                    .collect(Collectors.groupingBy(index -> samples.get(index).bytes()));
            TreeSet<Integer> stored = new TreeSet<>(Comparator.reverseOrder());
            Countdown.forEach(
                    List.copyOf(bySize.values()),
                    (indices, done) -> {
                        Sweep peek = new Sweep(
                                this,
                                new Stretch(indices.stream().map(samples::get).toList(), 0),
                                null);
                        peek.findEach(() -> {
                            IntStream.range(0, indices.size())
                                    .filter(place -> peek.tier(place) != null)
                                    .forEach(place -> stored.add(indices.get(place) + 1));
                            done.run();
                        });
                    },
                    () -> tryEnds(
                            stored.stream().limit(MAX_POSITIONS_TRIED).toList(),
                            chain,
                            () -> sweeps.forEach(sweep -> sweep.keep(0))));
        });
    }

    private void tryEnds(List<Integer> ends, @Nullable Sweep chain, Runnable otherwise) {
        if (ends.isEmpty()) {
            otherwise.run();
            return;
        }
        List<Sweep> runs = Ends.of(keys.range(0, ends.getFirst()), Objects.requireNonNull(layout)).stream()
                .map(this::sweep)
                .toList();
        Countdown.forEach(runs, Sweep::findPrefix, () -> {
            if (runs.stream().allMatch(Sweep::complete)) {
                length = ends.getFirst();
                if (chain != null) {
                    chain.keep(length);
                }
            } else {
                runs.forEach(run -> run.keep(0));
                sweeps.removeAll(runs);
                tryEnds(ends.subList(1, ends.size()), chain, otherwise);
            }
        });
    }

    @Override
    void conclude() {
        if (stopped()) {
            length = 0;
            sweeps.forEach(sweep -> sweep.keep(0));
        }
    }

    @Override
    public int length() {
        return poll().isPresent() ? length : 0;
    }

    @Override
    public int tokens() {
        return length() * entryTokens;
    }

    @Override
    public String tier(int position) {
        Objects.checkIndex(position, length());
        boolean hasFullAttention =
                layout == null || layout.runs(1).getFirst().name().isEmpty();
        return Objects.requireNonNull(sweeps.getFirst().tier(hasFullAttention ? position : 0));
    }

    @Override
    public void close() {
        cancel();
        step(() -> sweeps.forEach(sweep -> sweep.keep(0)));
    }
}
