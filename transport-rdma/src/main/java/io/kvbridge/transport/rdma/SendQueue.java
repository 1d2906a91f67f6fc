package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.CompletionQueue;
import io.kvbridge.transport.rdma.verbs.QueuePair;
import io.kvbridge.transport.rdma.verbs.ReadChain;

/** One of a reader's queue pairs, and the chains that it has in flight, oldest first. Only its NIC's I/O thread touches it. */
final class SendQueue {
    /** An active port does not show that the other end can be reached, so a send queue carries data only once it has answered. */
    enum State {
        CONNECTING,
        UNTRIED,
        TRYING,
        LIVE,
        UNREACHABLE
    }

    private static final int MAX_CHAINS = 32;

    final Rail rail;
    final RailAddress peer;
    final QueuePair queuePair;
    final CompletionQueue completions;
    final int depth;

    /** The one field that other threads read. A live queue stays so for as long as its session works. */
    volatile State state = State.CONNECTING;

    private final RdmaRead[] pulls = new RdmaRead[MAX_CHAINS];
    private final int[] chainReads = new int[MAX_CHAINS];
    private final long[] chainBytes = new long[MAX_CHAINS];
    private int oldest;
    private int chains;
    private int reads;
    private long bytes;

    SendQueue(Rail rail, RailAddress peer, QueuePair queuePair, CompletionQueue completions, int depth) {
        this.rail = rail;
        this.peer = peer;
        this.queuePair = queuePair;
        this.completions = completions;
        this.depth = depth;
    }

    boolean undecided() {
        State now = state;
        return now != State.LIVE && now != State.UNREACHABLE;
    }

    int gigabits() {
        return Math.min(rail.endpoint().gigabits(), peer.gigabits());
    }

    /** Half the queue at most, so that one chain runs while the next is made. */
    int longestChain() {
        return Math.clamp(depth / 2, 1, ReadChain.CAPACITY);
    }

    boolean hasRoom(long windowBytes) {
        return chains < MAX_CHAINS && reads + longestChain() <= depth && bytes < windowBytes;
    }

    long bytesInFlight() {
        return bytes;
    }

    void posted(RdmaRead pull, int readCount, long byteCount) {
        int slot = (oldest + chains++) & (MAX_CHAINS - 1);
        pulls[slot] = pull;
        chainReads[slot] = readCount;
        chainBytes[slot] = byteCount;
        reads += readCount;
        bytes += byteCount;
    }

    /** Drops the oldest chain, and returns its pull. */
    RdmaRead completed() {
        if (chains == 0) {
            throw new IllegalStateException("a completion came on " + this + " with no read in flight");
        }
        int slot = oldest;
        oldest = (oldest + 1) & (MAX_CHAINS - 1);
        chains--;
        reads -= chainReads[slot];
        bytes -= chainBytes[slot];
        return pulls[slot];
    }

    /** The name of its rail pair. */
    @Override
    public String toString() {
        return rail.endpoint() + " to " + peer;
    }
}
