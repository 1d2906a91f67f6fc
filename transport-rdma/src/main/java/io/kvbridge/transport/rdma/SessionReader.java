package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.rdma.verbs.CompletionQueue;
import io.kvbridge.transport.rdma.verbs.ReadChain;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.net.ProtocolException;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One I/O thread's send queues of a session. It posts pulls in the order that they came, and takes their completions. Only
 * that thread touches it, and it allocates nothing for a read or a chain.
 */
final class SessionReader {
    /** Shorter chains would spread a small pull over more send queues than pay for their doorbells. */
    private static final long SHORTEST_CHAIN_BYTES = 64 << 10;

    static final String CANCELLED = "the read was cancelled";

    /** What the session needs to hear. */
    interface Listener {
        void answered(SendQueue sendQueue);

        /** The cause is null if it could not even be connected. */
        void unreachable(SendQueue sendQueue, @Nullable String cause);

        /** Nothing more can be read, and the pulls in flight wait for the queue pairs to be destroyed. */
        void failed(String cause);
    }

    private final SendQueue[] sendQueues;
    private final CompletionQueue[] queues;
    private final int[] queueOfSendQueue;
    private final int[] awaited;
    private final RdmaOptions options;
    private final Listener listener;

    // An ArrayDeque that runs out of memory while it grows loses all that it holds.
    @SuppressWarnings("JdkObsolete")
    private final Queue<RdmaRead> toPost = new LinkedList<>();

    private final Set<RdmaRead> unstopped = new LinkedHashSet<>();
    private final int[] chosen;
    private int chosenCount;
    private @Nullable RdmaRead chosenFor;
    private int turn;

    private long bytesInFlight;
    private int completionsAwaited;
    private boolean anyUntried;
    private boolean sourceConnected;
    private @Nullable String failure;

    /** What cut a step short. The counts may be wrong from then on, so nothing more is posted or polled. */
    private @Nullable Throwable unhandled;

    SessionReader(List<SendQueue> sendQueues, RdmaOptions options, Listener listener) {
        this.sendQueues = sendQueues.toArray(SendQueue[]::new);
        this.options = options;
        this.listener = listener;
        List<CompletionQueue> distinct = sendQueues.stream()
                .map(sendQueue -> sendQueue.completions)
                .distinct()
                .toList();
        queues = distinct.toArray(CompletionQueue[]::new);
        queueOfSendQueue = sendQueues.stream()
                .mapToInt(sendQueue -> distinct.indexOf(sendQueue.completions))
                .toArray();
        awaited = new int[queues.length];
        chosen = new int[sendQueues.size()];
    }

    /** Says how connecting some of its send queues has ended. */
    void connected(List<SendQueue> some, boolean succeeded) {
        for (int i = 0; i < some.size(); i++) {
            SendQueue sendQueue = some.get(i);
            if (sendQueue.state == SendQueue.State.CONNECTING && succeeded) {
                sendQueue.state = SendQueue.State.UNTRIED;
                anyUntried = true;
            } else if (sendQueue.state == SendQueue.State.CONNECTING) {
                decide(sendQueue, SendQueue.State.UNREACHABLE);
            }
        }
        if (!succeeded) {
            listener.unreachable(some.getFirst(), null);
        }
    }

    /** The first pull of a session shows this. Send queues are tried from then on. */
    void sourceIsConnected() {
        sourceConnected = true;
    }

    /** If it throws, it may be called again. */
    void add(RdmaRead pull) {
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
    void cancel(RdmaRead pull) {
        if (pull.bytesToPost() > 0) {
            pull.fail(CANCELLED);
            toPost.remove(pull);
        }
        stopIfDrained(pull);
    }

    /** Whether {@link #work} may have anything to do before another pull comes. */
    boolean busy() {
        return unhandled != null
                || (failure == null
                        && (completionsAwaited > 0 || !toPost.isEmpty() || (anyUntried && sourceConnected)));
    }

    /** One round of polling and posting. It returns whether anything happened. If it throws, call it again. */
    boolean work(ReadChain chain) {
        if (unhandled != null) {
            failSession(Shortage.describe(unhandled));
            if (!(unhandled instanceof VerbsException)) {
                Shortage.report(unhandled);
            }
            unhandled = null;
            return true;
        }
        try {
            boolean completed = failure == null && poll();
            boolean posted = failure == null && post(chain);
            return completed || posted;
        } catch (VerbsException | RuntimeException | Error e) {
            unhandled = e;
            return true;
        }
    }

    /** Asks for a notice of the next completion. Poll once more before sleeping on it. */
    void arm() {
        try {
            for (int i = 0; failure == null && unhandled == null && i < queues.length; i++) {
                if (awaited[i] > 0) {
                    queues[i].arm();
                }
            }
        } catch (VerbsException | RuntimeException | Error e) {
            unhandled = e;
        }
    }

    private void failSession(String cause) {
        listener.failed(cause);
        abandon(cause);
    }

    /** Never touches its queues again, and returns the pulls that only destroying the queue pairs will stop. */
    List<RdmaRead> abandon(String cause) {
        failure = failure == null ? cause : failure;
        toPost.clear();
        for (RdmaRead pull : List.copyOf(unstopped)) {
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
                    succeeded(sendQueues[queue.tag(i)]);
                } else {
                    completedWithError(queue, i);
                }
                any = true;
            }
        }
        return any;
    }

    private void succeeded(SendQueue sendQueue) {
        if (sendQueue.state == SendQueue.State.TRYING) {
            decide(sendQueue, SendQueue.State.LIVE);
            listener.answered(sendQueue);
            return;
        }
        long before = sendQueue.bytesInFlight();
        RdmaRead pull = sendQueue.completed();
        bytesInFlight -= before - sendQueue.bytesInFlight();
        pull.chainCompleted();
        stopIfDrained(pull);
    }

    /** An error proves nothing about the reads before and after it, so no chain is counted as complete. */
    private void completedWithError(CompletionQueue queue, int index) {
        int number = queue.queuePairNumber(index);
        SendQueue sendQueue = Stream.of(sendQueues)
                .filter(each ->
                        each.completions == queue && each.queuePair.identity().number() == number)
                .findFirst()
                .orElseThrow();
        String cause = "a read from " + sendQueue + " failed: " + queue.error(index);
        if (sendQueue.state != SendQueue.State.TRYING) {
            failSession(cause);
            return;
        }
        decide(sendQueue, SendQueue.State.UNREACHABLE);
        listener.unreachable(sendQueue, cause);
    }

    private void decide(SendQueue sendQueue, SendQueue.State state) {
        sendQueue.state = state;

        chosenFor = null;
    }

    private boolean post(ReadChain chain) throws VerbsException {
        if (anyUntried && sourceConnected) {
            trySendQueues(chain);
        }
        boolean any = false;
        for (RdmaRead pull = toPost.peek(); pull != null; pull = toPost.peek()) {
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

    private void trySendQueues(ReadChain chain) throws VerbsException {
        anyUntried = false;
        for (int i = 0; i < sendQueues.length; i++) {
            if (sendQueues[i].state == SendQueue.State.UNTRIED) {
                sendQueues[i].state = SendQueue.State.TRYING;
                await(i);
                chain.postEmpty(sendQueues[i].queuePair, i);
            }
        }
    }

    /** Offers each of the pull's send queues a chain, and returns whether the pull got any further. */
    private boolean postChains(RdmaRead pull, ReadChain chain) throws VerbsException {
        if (chosenFor != pull) {
            chosenFor = pull;
            chosenCount = SendQueueChoice.choose(sendQueues, pull.destination.table, pull.source.table, chosen);
        }
        if (chosenCount == 0) {
            pull.fail("no rail pair joins a NIC that has the source registered to one that has the destination");
            return true;
        }
        long queueBytes = Math.max(1, options.windowBytes / chosenCount);
        long chainBytes =
                Math.clamp(Math.max(SHORTEST_CHAIN_BYTES, pull.bytes() / chosenCount), 1, (queueBytes + 1) / 2);
        boolean any = false;
        for (int i = 0; i < chosenCount && pull.bytesToPost() > 0 && bytesInFlight < options.windowBytes; i++) {
            turn = turn + 1 < chosenCount ? turn + 1 : 0;
            if (sendQueues[chosen[turn]].hasRoom(queueBytes)) {
                postChain(pull, chosen[turn], chainBytes, chain);
                any = true;
            }
        }
        return any;
    }

    private void postChain(RdmaRead pull, int index, long chainBytes, ReadChain chain) throws VerbsException {
        SendQueue sendQueue = sendQueues[index];
        long before = pull.bytesToPost();
        int reads;
        try {
            reads = pull.fill(chain, sendQueue, chainBytes, options.readBytes);
        } catch (ProtocolException e) {
            pull.fail(String.valueOf(e.getMessage()));
            return;
        }
        // Counted before it is posted: a post that fails may have started any part of it.
        long bytes = before - pull.bytesToPost();
        sendQueue.posted(pull, reads, bytes);
        bytesInFlight += bytes;
        pull.chainPosted();
        await(index);
        try {
            chain.post(sendQueue.queuePair, reads, index);
        } catch (VerbsException e) {
            if (!chain.lastWasRefused()) {
                throw e;
            }
            // The half that was posted is not signalled. An empty read behind it completes in the chain's place.
            chain.postEmpty(sendQueue.queuePair, index);
            pull.fail("on " + sendQueue + ", " + e.getMessage());
        }
    }

    private void await(int sendQueue) {
        awaited[queueOfSendQueue[sendQueue]]++;
        completionsAwaited++;
    }

    private void stopIfDrained(RdmaRead pull) {
        if (!pull.inFlight() && pull.bytesToPost() == 0 && unstopped.contains(pull)) {
            pull.stop();
            unstopped.remove(pull);
        }
    }
}
