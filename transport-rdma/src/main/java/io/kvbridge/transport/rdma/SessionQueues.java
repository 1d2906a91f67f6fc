package io.kvbridge.transport.rdma;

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
    private final Set<Long> addresses = ConcurrentHashMap.newKeySet();

    SessionQueues(List<Rail> rails, RdmaOptions options, boolean reads) {
        this.rails = rails;
        this.options = options;
        this.reads = reads;
    }

    /** Makes them. If it throws, those that were made still have to be destroyed. */
    SessionAddress create() throws VerbsException {
        for (Rail rail : rails) {
            // After an error every request completes, signalled or not, and an overrun would lose the cause.
            CompletionQueue queue = new CompletionQueue(rail.nic(), perRail() * depth(rail));
            completions.add(queue);
            addresses.add(queue.address());
            List<QueuePair> made = new ArrayList<>();
            queuePairs.add(made);
            while (made.size() < perRail()) {
                made.add(new QueuePair(rail.nic(), rail.port(), queue, depth(rail)));
                addresses.add(made.getLast().address());
            }
        }
        return new SessionAddress(
                options.pairsAll,
                rails.stream().map(Rail::endpoint).toList(),
                queuePairs.stream()
                        .map(onRail -> onRail.stream().map(QueuePair::identity).toList())
                        .toList());
    }

    /** Connects this end of one link, and returns its lanes. */
    List<Lane> connect(Link link, SessionAddress peer) throws VerbsException {
        Link.End ours = reads ? link.reader() : link.source();
        Link.End theirs = reads ? link.source() : link.reader();
        Rail rail = rails.get(ours.rail());
        Endpoint endpoint = peer.rails().get(theirs.rail());
        List<Lane> lanes = new ArrayList<>();
        for (int i = 0; i < link.lanes(); i++) {
            QueuePair queuePair = queuePairs.get(ours.rail()).get(ours.firstQueuePair() + i);
            queuePair.connect(
                    peer.queuePairs().get(theirs.rail()).get(theirs.firstQueuePair() + i),
                    rail.routeTo(endpoint, options),
                    options.partitionIndex,
                    !reads);
            lanes.add(new Lane(rail, endpoint, queuePair, completions.get(ours.rail()), depth(rail)));
        }
        return lanes;
    }

    /** Any thread may ask. */
    boolean owns(long queue) {
        return addresses.contains(queue);
    }

    /** The fence. If one queue pair will not go it still destroys the others, and may be called again. */
    void destroyQueuePairs() throws VerbsException {
        VerbsException refusal = null;
        for (List<QueuePair> onRail : queuePairs) {
            for (Iterator<QueuePair> each = onRail.iterator(); each.hasNext(); ) {
                try {
                    each.next().close();
                    each.remove();
                } catch (VerbsException e) {
                    refusal = e;
                }
            }
        }
        if (refusal != null) {
            throw refusal;
        }
    }

    void destroyCompletionQueues() throws VerbsException {
        for (; !completions.isEmpty(); completions.removeLast()) {
            completions.getLast().close();
        }
    }

    /** Enough that each link has two, where every rail is linked to as many. */
    private int perRail() {
        return options.queuePairs > 0 ? options.queuePairs : Math.clamp(2L * rails.size(), 8, 64);
    }

    private int depth(Rail rail) {
        Nic.Limits limits = rail.nic().limits();
        int most = Math.min(limits.queueDepth(), limits.completions() / perRail());
        return reads ? Math.min(options.queueDepth, most) : 1;
    }
}
