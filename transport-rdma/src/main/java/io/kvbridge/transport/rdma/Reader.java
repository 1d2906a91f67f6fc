package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.CompletionQueue;
import io.kvbridge.transport.rdma.verbs.ReadChain;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The reading end of a connected session. It posts pulls in the order that they came, and takes their completions. Only
 * the I/O thread touches it, and it allocates nothing for a read or a chain.
 */
final class Reader {
    /** Shorter chains would spread a small pull over more lanes than pay for their doorbells. */
    private static final long SHORTEST_CHAIN_BYTES = 64 << 10;

    /** What the session needs to hear. */
    interface Listener {
        void answered(Lane lane);

        void unreachable(Lane lane, String cause);

        /** Nothing more can be read, and the pulls in flight wait for the queue pairs to be destroyed. */
        void failed(String cause);
    }

    private final Lane[] lanes;
    private final CompletionQueue[] queues;
    private final int[] queueOfLane;
    private final int[] awaited;
    private final RdmaOptions options;
    private final Listener listener;

    private final ArrayDeque<Pull> toPost = new ArrayDeque<>();
    private final Set<Pull> unstopped = new LinkedHashSet<>();
    private final int[] chosen;
    private int chosenCount;
    private @Nullable Pull chosenFor;
    private int turn;
    private int lanesUndecided;
    private long bytesInFlight;
    private int completionsAwaited;
    private boolean tried;
    private @Nullable String failure;

    Reader(List<Lane> lanes, RdmaOptions options, Listener listener) {
        this.lanes = lanes.toArray(Lane[]::new);
        this.options = options;
        this.listener = listener;
        List<CompletionQueue> distinct =
                lanes.stream().map(lane -> lane.completions).distinct().toList();
        queues = distinct.toArray(CompletionQueue[]::new);
        queueOfLane = lanes.stream()
                .mapToInt(lane -> distinct.indexOf(lane.completions))
                .toArray();
        awaited = new int[queues.length];
        chosen = new int[lanes.size()];
        lanesUndecided = lanes.size();
    }

    void add(Pull pull) {
        if (failure != null) {
            pull.fail(failure);
            pull.stop();
        } else if (pull.bytes() == 0) {
            pull.stop();
        } else {
            unstopped.add(pull);
            toPost.add(pull);
        }
    }

    /** Stops posting it. One that is wholly posted is left to succeed. */
    void cancel(Pull pull) {
        if (pull.bytesToPost() > 0) {
            cutShort(pull, "the read was cancelled");
        }
    }

    /** Whether {@link #work} may have anything to do before another pull comes. */
    boolean busy() {
        return failure == null && (completionsAwaited > 0 || !toPost.isEmpty());
    }

    /** One round of polling and posting. It returns whether anything happened. */
    boolean work(ReadChain chain) {
        try {
            boolean completed = failure == null && poll();
            boolean posted = failure == null && post(chain);
            return completed || posted;
        } catch (VerbsException e) {
            fail(String.valueOf(e.getMessage()));
            return true;
        }
    }

    /** Asks for a notice of the next completion. Poll once more before sleeping on it. */
    void arm() {
        try {
            for (int i = 0; failure == null && i < queues.length; i++) {
                if (awaited[i] > 0) {
                    queues[i].arm();
                }
            }
        } catch (VerbsException e) {
            fail(String.valueOf(e.getMessage()));
        }
    }

    void fail(String cause) {
        if (failure == null) {
            // First, so that the core does not retry these pulls on this session.
            listener.failed(cause);
            abandon(cause);
        }
    }

    /** Never touches its queues again, and returns the pulls that only destroying the queue pairs will stop. */
    List<Pull> abandon(String cause) {
        failure = failure == null ? cause : failure;
        toPost.clear();
        for (Pull pull : List.copyOf(unstopped)) {
            pull.fail(failure);
            stopIfDrained(pull);
        }
        return List.copyOf(unstopped);
    }

    private boolean poll() throws VerbsException {
        boolean any = false;
        for (int q = 0; q < queues.length; q++) {
            CompletionQueue queue = queues[q];
            int count = awaited[q] > 0 && failure == null ? queue.poll() : 0;
            for (int i = 0; i < count && failure == null; i++) {
                awaited[q]--;
                completionsAwaited--;
                if (queue.succeeded(i)) {
                    succeeded(lanes[queue.tag(i)]);
                } else {
                    erred(queue, i);
                }
                any = true;
            }
        }
        return any;
    }

    private void succeeded(Lane lane) {
        if (lane.state == Lane.State.TRYING) {
            decide(lane, Lane.State.LIVE);
            listener.answered(lane);
            return;
        }
        long before = lane.bytesInFlight();
        Pull pull = lane.completed();
        bytesInFlight -= before - lane.bytesInFlight();
        pull.chainCompleted();
        stopIfDrained(pull);
    }

    /** An error proves nothing about the reads before and after it, so no chain is counted as complete. */
    private void erred(CompletionQueue queue, int index) {
        int number = queue.queuePairNumber(index);
        Lane lane = Stream.of(lanes)
                .filter(each ->
                        each.completions == queue && each.queuePair.identity().number() == number)
                .findFirst()
                .orElseThrow();
        String cause = "a read from " + lane + " failed: " + queue.error(index);
        if (lane.state != Lane.State.TRYING) {
            fail(cause);
            return;
        }
        decide(lane, Lane.State.UNREACHABLE);
        listener.unreachable(lane, cause);
        if (Stream.of(lanes).allMatch(each -> each.state == Lane.State.UNREACHABLE)) {
            fail("no link reaches the peer: " + cause);
        }
    }

    private void decide(Lane lane, Lane.State state) {
        lane.state = state;
        lanesUndecided--;
        chosenFor = null;
    }

    private boolean post(ReadChain chain) throws VerbsException {
        if (!tried && !toPost.isEmpty()) {
            tryLanes(chain);
        }
        boolean any = false;
        for (Pull pull = toPost.peek(); pull != null; pull = toPost.peek()) {
            if (pull.bytesToPost() == 0) {
                toPost.remove();
                stopIfDrained(pull);
            } else if (!postChains(pull, chain)) {
                break;
            }
            any = true;
        }
        return any;
    }

    /** At the first pull, because only then is the source's end known to be connected. */
    private void tryLanes(ReadChain chain) throws VerbsException {
        tried = true;
        for (int i = 0; i < lanes.length; i++) {
            lanes[i].state = Lane.State.TRYING;
            await(i);
            chain.postEmpty(lanes[i].queuePair, i);
        }
    }

    /** Offers each of the pull's lanes a chain, and returns whether the pull got any further. */
    private boolean postChains(Pull pull, ReadChain chain) throws VerbsException {
        if (chosenFor != pull) {
            chosenFor = pull;
            chosenCount = LaneChoice.choose(lanes, pull.destination.table, pull.source.table, chosen);
        }
        if (chosenCount == 0) {
            if (lanesUndecided == 0) {
                pull.fail("no link joins NICs that both ends' memory is registered with");
            }
            return lanesUndecided == 0;
        }
        long laneBytes = Math.max(1, options.windowBytes / chosenCount);
        long chainBytes =
                Math.clamp(Math.max(SHORTEST_CHAIN_BYTES, pull.bytes() / chosenCount), 1, (laneBytes + 1) / 2);
        boolean any = false;
        for (int i = 0; i < chosenCount && pull.bytesToPost() > 0 && bytesInFlight < options.windowBytes; i++) {
            turn = turn + 1 < chosenCount ? turn + 1 : 0;
            if (lanes[chosen[turn]].hasRoom(laneBytes)) {
                postChain(pull, chosen[turn], chainBytes, chain);
                any = true;
            }
        }
        return any;
    }

    private void postChain(Pull pull, int index, long chainBytes, ReadChain chain) throws VerbsException {
        Lane lane = lanes[index];
        long before = pull.bytesToPost();
        int reads;
        try {
            reads = pull.fill(chain, lane, chainBytes, options.readBytes);
        } catch (ProtocolException e) {
            pull.fail(String.valueOf(e.getMessage()));
            return;
        }
        // Counted before it is posted: a post that fails may have started any part of it.
        long bytes = before - pull.bytesToPost();
        lane.posted(pull, reads, bytes);
        bytesInFlight += bytes;
        pull.chainPosted();
        await(index);
        try {
            chain.post(lane.queuePair, reads, index);
        } catch (VerbsException e) {
            if (!chain.lastWasRefused()) {
                throw e;
            }
            // The half that was posted is not signalled. An empty read behind it completes in the chain's place.
            chain.postEmpty(lane.queuePair, index);
            pull.fail("on " + lane + ", " + e.getMessage());
        }
    }

    private void await(int lane) {
        awaited[queueOfLane[lane]]++;
        completionsAwaited++;
    }

    private void cutShort(Pull pull, String cause) {
        pull.fail(cause);
        toPost.remove(pull);
        stopIfDrained(pull);
    }

    private void stopIfDrained(Pull pull) {
        if (!pull.inFlight() && pull.bytesToPost() == 0 && unstopped.remove(pull)) {
            pull.stop();
        }
    }
}
