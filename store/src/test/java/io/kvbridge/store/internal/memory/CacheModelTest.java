package io.kvbridge.store.internal.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Takes random steps of puts, look-ups, tiers, removals and crashes, each left open for a while, and checks the
 * rules after every one. {@code -Dschedules=10000} takes more, and {@code -DfirstSchedule=N} repeats one.
 */
public class CacheModelTest {
    private static final long BUDGET = 6000;
    private static final long[] SIZES = {24, 40, 104, 200};
    private static final Tenants.Limit LIMITED = new Tenants.Limit(1500, 700);

    @Test
    public void noScheduleBreaksARule() throws IOException {
        try (Bridge bridge = Bridge.start(Settings.defaults())) {
            long first = Long.getLong("firstSchedule", 0);
            for (long seed = first; seed < first + Long.getLong("schedules", 40); seed++) {
                try {
                    new Schedule(bridge, seed).run();
                } catch (RuntimeException | AssertionError e) {
                    throw new AssertionError("schedule " + seed + " failed: " + e.getMessage(), e);
                }
            }
        }
    }

    /**
     * Something that is using entries' memory.
     *
     * @param writes whether it scribbles on them at every step, as a slow writer might; otherwise it reads them
     */
    private record Use(List<Entry> entries, List<Place> places, boolean writes, Runnable end) {}

    private static final class Schedule {
        private final Bridge bridge;
        private final Random random;
        private final List<List<Entry>> prompts = new ArrayList<>();
        private final Map<Key, Entry> all = new LinkedHashMap<>();
        private final Map<Key, Key> parents = new HashMap<>();
        private final List<Use> uses = new ArrayList<>();
        private final Map<Key, byte[]> disk = new HashMap<>();

        /** What may be visible: it was filled whole, and has not been removed since. */
        private final Set<Key> committed = new HashSet<>();

        /** Entries that came while their parent was there, and so must not outlast it. */
        private final Set<Key> linked = new HashSet<>();

        private final Map<Key, Object> fillers = new HashMap<>();
        private Set<Key> visible = Set.of();
        private Cache cache;

        Schedule(Bridge bridge, long seed) {
            this.bridge = bridge;
            random = new Random(seed * 0x9E3779B97F4A7C15L);
            for (int i = 0; i < 60; i++) {
                addPrompt();
            }
            start();
        }

        private void start() {
            cache = new Cache(bridge, BUDGET, Tenants.Limits.NONE.with("limited", LIMITED));
        }

        private void addPrompt() {
            List<Entry> prompt = new ArrayList<>();
            if (!prompts.isEmpty() && random.nextBoolean()) {
                List<Entry> other = prompts.get(random.nextInt(prompts.size()));
                prompt.addAll(other.subList(0, 1 + random.nextInt(other.size())));
            }
            long bytes = prompt.isEmpty()
                    ? SIZES[random.nextInt(SIZES.length)]
                    : prompt.getFirst().bytes();
            String tenant = prompt.isEmpty()
                    ? List.of("", "other", "limited").get(random.nextInt(3))
                    : prompt.getFirst().tenant();
            for (int more = 1 + random.nextInt(8); more > 0; more--) {
                Entry entry = Simulated.entry(random.nextLong(), prompt.size(), bytes, tenant);
                parents.put(
                        entry.key(), prompt.isEmpty() ? null : prompt.getLast().key());
                all.put(entry.key(), entry);
                prompt.add(entry);
            }
            prompts.add(prompt);
        }

        void run() {
            for (int step = 0; step < 600; step++) {
                // The prompts in use drift, so that the mix of sizes changes and slabs are emptied.
                List<Entry> prompt = prompts.get((step / 12 + random.nextInt(12)) % prompts.size());
                int choice = random.nextInt(200);
                if (choice < 55) {
                    fill(prompt, choice < 10);
                } else if (choice < 80) {
                    hold(prompt);
                } else if (choice < 85) {
                    remove(prompt.get(random.nextInt(prompt.size())));
                } else if (choice < 89) {
                    cache.demote(prompt.subList(random.nextInt(prompt.size()), prompt.size()));
                } else if (choice == 89 && random.nextInt(3) == 0) {
                    crash();
                } else {
                    for (int count = 0; count < 2 && !uses.isEmpty(); count++) {
                        uses.remove(random.nextInt(uses.size())).end.run();
                    }
                }
                check();
            }
            while (!uses.isEmpty()) {
                uses.removeLast().end.run();
            }
            check();
            List<Entry> everything = IntStream.range(0, (int) BUDGET / 50)
                    .mapToObj(depth -> Simulated.entry(depth, depth, 50, ""))
                    .toList();
            assertEquals(
                    0,
                    IntStream.of(Simulated.admit(cache, everything, null))
                            .filter(id -> id <= 0)
                            .count(),
                    "leaked memory");
            cache.close();
        }

        private static MemorySegment content(Entry entry) {
            byte[] bytes = new byte[(int) entry.bytes()];
            new SplittableRandom(entry.key().word0()).nextBytes(bytes);
            return MemorySegment.ofArray(bytes);
        }

        private static List<Entry> taken(List<Entry> entries, int[] ids) {
            return IntStream.range(0, ids.length)
                    .filter(i -> ids[i] > 0)
                    .mapToObj(entries::get)
                    .toList();
        }

        private void fill(List<Entry> prompt, boolean fromDisk) {
            int[] ids = Simulated.admit(cache, prompt, null);
            List<Entry> fresh = taken(prompt, ids);
            List<Place> places = cache.places(ids);
            Object filler = new Object();
            for (Entry entry : fresh) {
                assertNull(fillers.put(entry.key(), filler), "two puts of one key both move bytes");
                committed.remove(entry.key());
                linked.add(entry.key());
            }
            uses.add(new Use(fresh, places, true, () -> {
                boolean whole = random.nextInt(6) > 0
                        && (!fromDisk || fresh.stream().allMatch(entry -> disk.containsKey(entry.key())));
                for (int i = 0; i < fresh.size(); i++) {
                    Entry entry = fresh.get(i);
                    if (whole) {
                        places.get(i)
                                .memory()
                                .copyFrom(fromDisk ? MemorySegment.ofArray(disk.get(entry.key())) : content(entry));
                    }
                    if (fillers.remove(entry.key(), filler)) {
                        var _ = whole ? committed.add(entry.key()) : orphanChildren(entry.key());
                    }
                }
                cache.endFilling(ids, whole, fromDisk ? 1 : 0);
                if (whole) {
                    cache.lend(ids, 1, 500).forEach(this::writeBehind);
                    cache.release(ids, 0);
                }
            }));
        }

        private boolean orphanChildren(Key parent) {
            return linked.removeIf(key -> parent.equals(parents.get(key)));
        }

        private void writeBehind(Loan loan) {
            assertEquals(all.get(loan.entry().key()), loan.entry());
            uses.add(new Use(List.of(loan.entry()), List.of(loan.place()), false, () -> {
                boolean written = random.nextInt(5) > 0;
                if (written) {
                    disk.put(loan.entry().key(), loan.place().memory().toArray(ValueLayout.JAVA_BYTE));
                }
                cache.giveBack(loan.id(), written ? 0 : 1);
            }));
        }

        private void hold(List<Entry> prompt) {
            int[] ids = new int[prompt.size()];
            cache.hold(prompt, ids, random.nextBoolean() ? Cache.Purpose.LOOKUP : Cache.Purpose.GET, 1);
            List<Entry> held = taken(prompt, ids);
            if (!prompt.getFirst().tenant().equals("limited")) {
                assertEquals(
                        prompt.stream()
                                .filter(entry -> visible.contains(entry.key()))
                                .toList(),
                        held);
            }
            // An entry whose parent is absent is tied to an earlier ancestor instead.
            held.stream()
                    .filter(entry -> !held.contains(all.get(parents.get(entry.key()))))
                    .forEach(entry -> linked.remove(entry.key()));
            uses.add(new Use(held, cache.places(ids), false, () -> cache.release(ids, 0)));
        }

        private void remove(Entry entry) {
            IntStream.of(cache.remove(List.of(entry))).forEach(id -> cache.giveBack(id, 0));
            committed.remove(entry.key());
            fillers.remove(entry.key());
            var _ = orphanChildren(entry.key());
        }

        private void crash() {
            cache.close();
            uses.clear();
            committed.clear();
            fillers.clear();
            start();
        }

        private void check() {
            for (Use use : uses) {
                use.places.stream()
                        .filter(_ -> use.writes)
                        .forEach(place -> place.memory().fill((byte) random.nextInt()));
            }
            for (Use use : uses) {
                for (int i = 0; !use.writes && i < use.entries.size(); i++) {
                    assertEquals(
                            -1,
                            use.places.get(i).memory().mismatch(content(use.entries.get(i))),
                            "wrong bytes in a hit");
                }
            }
            List<Entry> entries = List.copyOf(all.values());
            visible = cache.peek(entries).stream()
                    .mapToObj(i -> entries.get(i).key())
                    .collect(Collectors.toSet());
            assertTrue(committed.containsAll(visible), "an entry is visible that is unfinished or removed");
            for (Key key : visible) {
                Key parent = parents.get(key);
                assertTrue(
                        parent == null
                                || !linked.contains(key)
                                || visible.contains(parent)
                                || fillers.containsKey(parent),
                        "a child outlasted its parent");
            }
            Map<String, Long> figures = new HashMap<>();
            cache.addFigures(figures);
            assertEquals(
                    List.of(visible.size(), fillers.size()),
                    List.of(
                            figures.get("entries").intValue(),
                            figures.get("fillingEntries").intValue()));
            assertTrue(
                    figures.get("memoryBytes") <= BUDGET && figures.get("allocatedBytes") <= BUDGET * 5 / 4,
                    "over the budget");
            assertTrue(figures.getOrDefault("tenantBytes:limited", 0L) <= LIMITED.quotaBytes(), "over the quota");
            assertTrue(
                    figures.getOrDefault("tenantHeldBytes:limited", 0L) <= LIMITED.holdBytes(),
                    "over the cap on holds");
            if (uses.isEmpty()) {
                assertEquals(0, figures.get("heldEntries"), "leaked a hold");
                assertEquals(
                        visible.stream().mapToLong(key -> all.get(key).bytes()).sum(),
                        figures.get("memoryBytes"),
                        "leaked memory");
            }
        }
    }
}
