package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.rdma.verbs.CompletionQueue;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.QueuePair;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The completion queues and queue pairs of one end of a session: on each rail, one of the first and several of the second. */
final class SessionQueues {
    private final List<Rail> rails;
    private final RdmaOptions options;
    private final boolean reads;
    private final List<CompletionQueue> completions = new ArrayList<>();
    private final List<List<QueuePair>> queuePairs = new ArrayList<>();
    private final List<SendQueue> sendQueues = new ArrayList<>();
    private boolean unprovable;
    private final Set<Long> addresses = ConcurrentHashMap.newKeySet();

    /** One end of a rail pair: its queue pairs, and those of the other end that they face. */
    record PairEnd(Rail rail, RailAddress far, List<SendQueue> sendQueues, List<QueuePair.Identity> peers) {}

    SessionQueues(List<Rail> rails, RdmaOptions options, boolean reads) {
        this.rails = rails;
        this.options = options;
        this.reads = reads;
    }

    /** Makes them. If it throws, those that were made still have to be destroyed. */
    SessionAddress create() throws VerbsException {
        for (Rail rail : rails) {
            // After an error every request completes, signalled or not, and an overrun would lose the cause.
            CompletionQueue queue = keep(completions, new CompletionQueue(rail.nic(), perRail() * depth(rail)));
            addresses.add(queue.address());
            List<QueuePair> made = new ArrayList<>();
            queuePairs.add(made);
            while (made.size() < perRail()) {
                addresses.add(keep(made, new QueuePair(rail.nic(), rail.port(), queue, depth(rail)))
                        .address());
            }
        }
        return new SessionAddress(
                options.pairsAll,
                rails.stream().map(Rail::endpoint).toList(),
                queuePairs.stream()
                        .map(onRail -> onRail.stream().map(QueuePair::identity).toList())
                        .toList());
    }

    /** This end of one rail pair, not yet connected. */
    PairEnd endOf(RailPair pair, SessionAddress peer) {
        RailPair.End ours = reads ? pair.reader() : pair.source();
        RailPair.End theirs = reads ? pair.source() : pair.reader();
        Rail rail = rails.get(ours.rail());
        RailAddress far = peer.rails().get(theirs.rail());
        List<SendQueue> own = new ArrayList<>();
        for (int i = 0; i < pair.sendQueues(); i++) {
            QueuePair queuePair = queuePairs.get(ours.rail()).get(ours.firstQueuePair() + i);
            own.add(new SendQueue(rail, far, queuePair, completions.get(ours.rail()), depth(rail)));
        }
        sendQueues.addAll(own);
        int first = theirs.firstQueuePair();
        return new PairEnd(rail, far, own, peer.queuePairs().get(theirs.rail()).subList(first, first + own.size()));
    }

    /** Those of every {@link #endOf}. */
    List<SendQueue> sendQueues() {
        return sendQueues;
    }

    /** It blocks for a second if the other rail is out of reach. */
    void connect(PairEnd end) throws VerbsException {
        for (int i = 0; i < end.sendQueues.size(); i++) {
            end.sendQueues
                    .get(i)
                    .queuePair
                    .connect(end.peers.get(i), end.rail.addressingOf(end.far, options), options.partitionIndex, !reads);
        }
    }

    /** Any thread may ask. */
    boolean owns(long queue) {
        return addresses.contains(queue);
    }

    /**
     * The fence. If one queue pair will not go it still destroys the others, throws, and may be called again.
     *
     * @return false if a device that has had a fatal error may still be moving bytes, which nothing can disprove
     */
    boolean destroyQueuePairs() throws VerbsException {
        VerbsException refusal = null;
        for (List<QueuePair> onRail : queuePairs) {
            for (Iterator<QueuePair> each = onRail.iterator(); each.hasNext(); ) {
                try {
                    destroy(each.next());
                    each.remove();
                } catch (VerbsException e) {
                    refusal = e;
                }
            }
        }
        if (refusal != null) {
            throw refusal;
        }
        return !unprovable;
    }

    @SuppressWarnings("ReferenceEquality")
    private void destroy(QueuePair queuePair) throws VerbsException {
        if (queuePair.mayMoveBytes() && queuePair.nic().dead()) {
            // A source cannot tell whether its peer has reads in flight.
            unprovable |= !reads
                    || sendQueues.stream().anyMatch(each -> each.queuePair == queuePair && each.bytesInFlight() > 0);
        } else if (queuePair.mayMoveBytes()) {
            queuePair.reset();
        }
        queuePair.close();
    }

    /** Waits for memory if need be, since an object that is in no list would never be destroyed. */
    private static <T> T keep(List<T> list, T made) {
        Shortage.add(list, made);
        return made;
    }

    void destroyCompletionQueues() throws VerbsException {
        for (; !completions.isEmpty(); completions.removeLast()) {
            completions.getLast().close();
        }
    }

    /** Enough that each rail pair has four, where the peer has as many rails and all are paired. A queue pair has about 16 reads in flight, and 400 Gb/s needs 64 reads of 4 KiB. */
    private int perRail() {
        return options.queuePairs > 0 ? options.queuePairs : Math.clamp(4L * rails.size(), 8, 64);
    }

    private int depth(Rail rail) {
        Nic.Limits limits = rail.nic().limits();
        int most = Math.min(limits.queueDepth(), limits.completions() / perRail());
        return reads ? Math.min(options.queueDepth, most) : 1;
    }
}
