package io.kvbridge.store.internal.client;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.Member;
import io.kvbridge.store.NodeStatus;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.internal.wire.Figures;
import io.kvbridge.store.internal.wire.Question;
import io.kvbridge.store.spi.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/** The calls that move no entry's bytes: removing, demoting, and asking a node for its figures or to drain. */
public final class Errand extends Job implements NodeStatus {
    private SortedMap<String, Long> figures = Collections.emptySortedMap();

    private Errand(Cluster cluster, Duration timeout) {
        super(cluster, timeout);
        cluster.requireOpen();
    }

    /**
     * Any node may have an entry from the time before the members changed, so all are asked, the skipped ones too.
     */
    public static Operation remove(Cluster cluster, Stretch keys, @Nullable EntryLayout layout, Duration timeout) {
        Errand errand = new Errand(cluster, timeout);
        Map<Long, List<Entry>> bySize = new HashMap<>();
        for (int position = 0; position < keys.size(); position++) {
            List<Stretch> stretches = new ArrayList<>(List.of(keys.range(position, position + 1)));
            stretches.addAll(layout == null ? List.of() : Ends.of(stretches.getFirst(), layout));
            stretches.forEach(some -> bySize.computeIfAbsent(some.get(0).bytes(), _ -> new ArrayList<>())
                    .addAll(some.chain().subList(some.first(), some.chain().size())));
        }
        List<Member> members = cluster.members();
        errand.step(() -> {
            if (members.isEmpty()) {
                errand.fail(Reason.UNREACHABLE, cluster.noNode());
            }
            members.forEach(member -> bySize.values().forEach(entries -> errand.remove(member.address(), entries)));
        });
        return errand;
    }

    private void remove(String address, List<Entry> entries) {
        int count = Math.min(entries.size(), Question.MAX_ENTRIES);
        ask(address, new Question.Remove(entries.subList(0, count)), timeLeft(), answer -> {
            if (answer != null && count < entries.size()) {
                remove(address, entries.subList(count, entries.size()));
            }
        });
    }

    public static Operation demote(Cluster cluster, Stretch keys, Duration timeout) {
        Errand errand = new Errand(cluster, timeout);
        BitSet all = new BitSet();
        all.set(0, keys.size());
        errand.step(() -> Share.deal(cluster, keys, all, 0, 1, false)
                .forEach(share -> errand.ask(share.address(), new Question.Demote(share.entries()), _ -> {})));
        return errand;
    }

    public static NodeStatus status(Cluster cluster, String address, Duration timeout) {
        return new Errand(cluster, timeout).report(address, new Question.Status());
    }

    public static NodeStatus drain(Cluster cluster, String address, Duration timeout) {
        Errand errand = new Errand(cluster, timeout);
        // The node stops a little early, so that its account of what it did not move still arrives.
        return errand.report(
                address,
                new Question.Drain(cluster.members(), timeout.multipliedBy(19).dividedBy(20)));
    }

    private NodeStatus report(String address, Question question) {
        String checked = Member.of(address, 1).address();
        step(() -> ask(checked, question, timeLeft(), answer -> {
            if (answer != null) {
                figures = Figures.decode(answer).byName();
            }
        }));
        return this;
    }

    @Override
    public SortedMap<String, Long> figures() {
        return poll().isPresent() ? figures : Collections.emptySortedMap();
    }
}
