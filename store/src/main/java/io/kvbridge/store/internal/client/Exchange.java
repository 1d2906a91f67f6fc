package io.kvbridge.store.internal.client;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Transfer;
import io.kvbridge.store.Batch;
import io.kvbridge.store.internal.wire.Granted;
import io.kvbridge.store.internal.wire.Question;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A get or a put. Each node answers with grants, and its copies start as soon as it has. An entry is done only
 * if the whole transfer that moved it succeeded.
 */
public final class Exchange extends Job implements Batch {
    private final Plan plan;
    private final List<Progress> sections;
    private final BitSet done = new BitSet();

    private Exchange(Cluster cluster, Plan plan, Duration timeout) {
        super(cluster, timeout);
        this.plan = plan;
        sections = plan.sections.stream().map(Progress::new).toList();
    }

    /** Takes the plan over, and closes it once nothing can touch its blocks. */
    public static Batch start(Cluster cluster, Plan plan, Duration timeout) {
        Exchange exchange;
        Runnable begin;
        try {
            cluster.requireOpen();
            exchange = new Exchange(cluster, plan, timeout);
            begin = exchange::begin;
        } catch (RuntimeException | Error e) {
            plan.close();
            throw e;
        }
        exchange.step(begin);
        return exchange;
    }

    private void begin() {
        sections.forEach(section -> section.ask(0));
    }

    /** How far one section has got. */
    private final class Progress {
        final Plan.Section section;

        /** Entries that no node has taken on so far. */
        final BitSet unplaced;

        /** Entries that are not yet known to be done. */
        final BitSet unfinished;

        Progress(Plan.Section section) {
            this.section = section;
            unplaced = section.needed();
            unfinished = section.needed();
        }

        /**
         * A get goes down each span's line. A put goes to the owner, and is dealt again only if that one is draining.
         */
        void ask(int round) {
            int choice = plan.writer == null ? round : 0;
            List<Share> shares =
                    Share.deal(cluster, section.entries(), unplaced, choice, choice + 1, plan.writer != null);
            if (choice == 0 && shares.isEmpty() && !unplaced.isEmpty()) {
                fail(Reason.UNREACHABLE, cluster.noNode());
            }
            Countdown.forEach(shares, this::ask, () -> {
                if (!shares.isEmpty() && round + 1 < Cluster.CHOICES) {
                    ask(round + 1);
                }
            });
        }

        private void ask(Share share, Runnable then) {
            Question.Writer writer = plan.writer;
            Question question = writer == null
                    ? new Question.Get(share.entries(), patience(), share.choice() == 0, timeLeft())
                    : new Question.Put(share.entries(), patience(), share.parent(cluster), writer, timeLeft());
            Exchange.this.ask(share.address(), question, answer -> {
                Granted granted = answer == null
                        ? null
                        : Granted.decode(answer, share.positions().size());
                if (granted != null && granted.draining()) {
                    cluster.draining(share.address());
                } else if (writer != null || granted == null) {
                    share.positions().forEach(unplaced::clear);
                }
                if (granted != null) {
                    use(share, granted);
                }
                Share rest = share.only(unplaced::get);
                if (granted != null && granted.loading() && !rest.positions().isEmpty() && hasTimeToAskAgain()) {
                    ask(rest, then);
                } else {
                    then.run();
                }
            });
        }

        private void use(Share share, Granted granted) {
            Map<Integer, Map<Integer, Granted.Seat>> byTicket = new TreeMap<>();
            for (int place = 0; place < share.positions().size(); place++) {
                Granted.Seat seat = granted.seats().get(place);
                int position = share.positions().get(place);
                if (seat.ticket() >= 0) {
                    unplaced.clear(position);
                    byTicket.computeIfAbsent(seat.ticket(), _ -> new HashMap<>())
                            .put(position, seat);
                } else if (plan.writer != null && seat.equals(Granted.Seat.NOT_NEEDED)) {
                    unfinished.clear(position);
                }
            }
            byTicket.forEach((ticket, seats) -> {
                // A transfer that closes unfinished turns the ticket down, so the node need not wait for its deadline.
                try (Transfer transfer = open(
                        share.address(), granted.tickets().get(ticket), outcome -> moved(seats.keySet(), outcome))) {
                    if (!stopped()) {
                        Move.start(section.moves(), seats, transfer, plan.writer != null);
                        var _ = transfer.finish();
                    }
                }
            });
        }

        private void moved(Set<Integer> positions, Outcome outcome) {
            if (outcome.succeeded()) {
                positions.forEach(unfinished::clear);
            }
        }
    }

    @Override
    void conclude() {
        try {
            int unfinished = sections.stream()
                    .mapToInt(progress -> progress.unfinished.cardinality())
                    .sum();
            if (unfinished > 0 && plan.writer == null) {
                fail(
                        Reason.MISSED,
                        "the store lacks " + unfinished + " of the entries, or the tenant may hold no more");
            } else if (unfinished > 0) {
                fail(
                        Reason.BUSY,
                        "the store dropped " + unfinished
                                + " of the entries: its memory, or the tenant's share of it, is all held");
            }
            // A prefix is of no use without the windows and the state at its very end.
            if (unfinished == 0 || sections.stream().allMatch(progress -> progress.section.own())) {
                done.set(0, plan.keyCount);
                sections.forEach(progress -> done.andNot(progress.unfinished));
            }
        } finally {
            plan.close();
        }
    }

    @Override
    public boolean done(int position) {
        return poll().isPresent() && done.get(position);
    }

    @Override
    public int leading() {
        return poll().isPresent() ? done.nextClearBit(0) : 0;
    }
}
