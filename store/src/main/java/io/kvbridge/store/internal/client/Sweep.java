package io.kvbridge.store.internal.client;

import io.kvbridge.Reason;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.internal.wire.Found;
import io.kvbridge.store.internal.wire.Question;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which of some entries the nodes have, and remembers what they hold for it. Use it within a job's
 * steps.
 */
final class Sweep {
    private final Job job;
    private final Stretch stretch;
    private final @Nullable Duration holdFor;
    private final @Nullable String[] tiers;
    private final BitSet missing = new BitSet();
    private final List<Hold> holds = new ArrayList<>();

    private static final class Hold {
        final long id = ThreadLocalRandom.current().nextLong();
        final Share share;

        /** One more than the last place in the share at which the node may be holding an entry. */
        int end;

        Hold(Share share) {
            this.share = share;
            end = share.positions().size();
        }
    }

    /** A sweep with no {@code holdFor} only peeks. */
    Sweep(Job job, Stretch stretch, @Nullable Duration holdFor) {
        this.job = job;
        this.stretch = stretch;
        this.holdFor = holdFor;
        tiers = new String[stretch.size()];
        missing.set(0, stretch.size());
    }

    /**
     * Looks for the longest prefix. Most prompts end in a miss that no node can fill, so those next in line are
     * first asked about one span only.
     */
    void findPrefix(Runnable then) {
        ask(missing, 0, 1, () -> {
            int hole = leading();
            BitSet span = new BitSet();
            for (int position = hole;
                    position < stretch.size()
                            && stretch.get(position).span() == stretch.get(hole).span();
                    position++) {
                span.set(position, missing.get(position));
            }
            ask(span, 1, Cluster.CHOICES, () -> {
                if (leading() > hole) {
                    ask(missing, 1, Cluster.CHOICES, then);
                } else {
                    then.run();
                }
            });
        });
    }

    /** Looks for every entry, whatever the holes between them. */
    void findEach(Runnable then) {
        ask(missing, 0, 1, () -> ask(missing, 1, Cluster.CHOICES, then));
    }

    private void ask(BitSet wanted, int firstChoice, int endChoice, Runnable then) {
        List<Share> shares = Share.deal(job.cluster, stretch, wanted, firstChoice, endChoice, false);
        if (firstChoice == 0 && shares.isEmpty() && !wanted.isEmpty()) {
            job.fail(Reason.UNREACHABLE, job.cluster.noNode());
        }
        Countdown.forEach(shares, this::ask, then);
    }

    private void ask(Share share, Runnable then) {
        Hold hold = new Hold(share);
        Question question;
        if (holdFor == null) {
            question = new Question.Peek(share.entries(), job.patience());
        } else {
            holds.add(hold);
            question = new Question.Lookup(share.entries(), job.patience(), share.choice() == 0, hold.id, holdFor);
        }
        job.ask(share.address(), question, answer -> {
            if (answer != null && record(hold, answer) && job.hasTimeToAskAgain()) {
                ask(share.only(missing::get), then);
            } else {
                then.run();
            }
        });
    }

    /** Returns whether the node is still loading something that is missing. */
    private boolean record(Hold hold, byte[] answer) {
        List<Integer> positions = hold.share.positions();
        Found found = Found.decode(answer, positions.size());
        hold.end = 0;
        for (int place = 0; place < positions.size(); place++) {
            String tier = found.tier(place);
            if (tier != null) {
                tiers[positions.get(place)] = tier;
                missing.clear(positions.get(place));
                hold.end = place + 1;
            }
        }
        return found.loading() && positions.stream().anyMatch(missing::get);
    }

    int leading() {
        return missing.isEmpty() ? stretch.size() : missing.nextSetBit(0);
    }

    boolean complete() {
        return missing.isEmpty();
    }

    /** The tier that had an entry; null for a miss. */
    @Nullable
    String tier(int position) {
        return tiers[position];
    }

    /** Lets go of every entry but the first {@code count}. */
    void keep(int count) {
        for (Hold hold : holds) {
            int found = Collections.binarySearch(hold.share.positions(), count);
            int kept = found >= 0 ? found : -found - 1;
            if (kept < hold.end) {
                hold.end = kept;
                job.cluster.tell(hold.share.address(), new Question.Release(hold.id, kept));
            }
        }
    }
}
