package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Task;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The reading end of a session. It has a {@link SessionReader} on each I/O thread that polls one of its NICs, and gives each
 * read, whole, to a thread whose NIC is nearest the memory. A read waits here until a send queue that fits has answered.
 *
 * <p>Any thread may call. Completions are only ever called from the I/O threads' tasks, and never under this lock.
 */
final class ReadRouter {
    private final RdmaSession session;
    private final SendQueue[] sendQueues;
    private final List<Worker> workers = new ArrayList<>();
    private final Worker[] workerOfSendQueue;
    private final int[] chosen;

    // An ArrayDeque that runs out of memory while it grows loses all that it holds.
    @SuppressWarnings("JdkObsolete")
    private final Queue<Routed> waiting = new LinkedList<>();

    private int turn;
    private boolean started;

    /** Why no further read can start. */
    private volatile @Nullable String failure;

    ReadRouter(List<SendQueue> sendQueues, List<IoThread> threads, RdmaOptions options, RdmaSession session) {
        this.session = session;
        this.sendQueues = sendQueues.toArray(SendQueue[]::new);
        workerOfSendQueue = new Worker[sendQueues.size()];
        chosen = new int[sendQueues.size()];
        for (IoThread thread : threads) {
            List<SendQueue> own = sendQueues.stream()
                    .filter(each -> thread.polls(each.rail.nic()))
                    .toList();
            if (!own.isEmpty()) {
                Worker worker = new Worker(thread, own, options);
                workers.add(worker);
                own.forEach(each -> workerOfSendQueue[sendQueues.indexOf(each)] = worker);
            }
        }
    }

    /** Says how connecting the send queues of one rail pair has ended. */
    void connected(List<SendQueue> pair, boolean succeeded) {
        Worker worker = workerOfSendQueue[List.of(sendQueues).indexOf(pair.getFirst())];
        worker.thread.mailbox.post(new Task(() -> {
            worker.thread.drive(worker.reader);
            worker.reader.connected(pair, succeeded);
        }));
    }

    /** Returns what cancels the read, or null if the threads have ended. If it throws, the read was not started. */
    synchronized @Nullable Runnable start(RdmaRead read) {
        Routed routed = new Routed(read);
        if (!started) {
            for (int i = 0; i < workers.size(); i++) {
                workers.get(i).thread.mailbox.post(workers.get(i).trySendQueues);
            }
            started = true;
        }
        Worker worker = waiting.isEmpty() || failure != null ? choose(routed) : null;
        if (worker != null) {
            return routed.handTo(worker) ? routed : null;
        }

        waiting.add(routed);

        return routed;
    }

    /** Refuses the reads that wait, and all later ones. If it throws, it may be called again. */
    synchronized void refuseAll(String cause) {
        failure = failure == null ? cause : failure;
        routeWaiting();
    }

    /** On that thread: it never touches the queues again. Returns the reads that only destroying them will stop. */
    List<RdmaRead> abandon(IoThread thread, String cause) {
        for (int i = 0; i < workers.size(); i++) {
            if (workers.get(i).thread.equals(thread)) {
                return workers.get(i).reader.abandon(cause);
            }
        }
        return List.of();
    }

    private synchronized void routeWaiting() {
        for (; !waiting.isEmpty(); waiting.remove()) {
            Routed routed = waiting.element();
            // One that was cancelled has gone to a thread already.
            if (routed.worker == null) {
                Worker worker = choose(routed);
                if (worker == null) {
                    return;
                }
                routed.handTo(worker);
            }
        }
    }

    /** Null if the read has to wait. One that can never start goes to the first thread, which fails it. */
    private @Nullable Worker choose(Routed routed) {
        // Read first: a send queue that answers in between must not be missed by both looks.
        boolean undecided = false;
        for (SendQueue sendQueue : sendQueues) {
            undecided |= sendQueue.undecided();
        }
        if (failure == null && routed.read.bytes() > 0) {
            int count =
                    SendQueueChoice.choose(sendQueues, routed.read.destination.table, routed.read.source.table, chosen);
            if (count > 0) {
                return nextAmongChosen(count);
            } else if (undecided) {
                return null;
            }
        }
        return workers.getFirst();
    }

    /** Threads whose NICs are equally near take turns. */
    private Worker nextAmongChosen(int count) {
        while (true) {
            turn = (turn + 1) % workers.size();
            for (int i = 0; i < count; i++) {
                if (workerOfSendQueue[chosen[i]].equals(workers.get(turn))) {
                    return workers.get(turn);
                }
            }
        }
    }

    /** One I/O thread's part of the session. */
    private final class Worker implements SessionReader.Listener {
        final IoThread thread;
        final SessionReader reader;
        final Task trySendQueues;

        Worker(IoThread thread, List<SendQueue> own, RdmaOptions options) {
            this.thread = thread;
            reader = new SessionReader(own, options, this);
            trySendQueues = new Task(() -> {
                thread.drive(reader);
                reader.sourceIsConnected();
            });
        }

        @Override
        public void answered(SendQueue sendQueue) {
            session.answered(sendQueue);
            routeWaiting();
        }

        @Override
        public void unreachable(SendQueue sendQueue, @Nullable String cause) {
            if (cause != null) {
                session.leaveOut(sendQueue.rail.endpoint(), sendQueue.peer, cause);
            }
            if (Stream.of(sendQueues).allMatch(each -> each.state == SendQueue.State.UNREACHABLE)) {
                failed("no rail pair reaches the peer: "
                        + (cause == null ? "none that was connected has answered" : cause));
            }
            routeWaiting();
        }

        @Override
        public void failed(String cause) {
            // First, so that the core does not retry these reads on this session.
            session.replace(cause);
            refuseAll(cause);
        }
    }

    /** A read on its way to a thread. Running it cancels the read, and needs no memory. */
    private final class Routed implements Runnable {
        final RdmaRead read;
        private final Task start = new Task(this::startOnThread);
        private final Task cancel = new Task(this::cancelOnThread);

        volatile @Nullable Worker worker;

        private volatile boolean cancelled;

        Routed(RdmaRead read) {
            this.read = read;
        }

        boolean handTo(Worker chosenWorker) {
            worker = chosenWorker;
            try {
                return chosenWorker.thread.mailbox.post(start);
            } catch (RuntimeException | Error e) {
                worker = null;
                throw e;
            }
        }

        @Override
        public void run() {
            synchronized (ReadRouter.this) {
                Worker running = worker;
                if (running == null) {
                    cancelled = true;
                    handTo(workers.getFirst());
                } else {
                    running.thread.mailbox.post(cancel);
                }
            }
        }

        private void startOnThread() {
            String refusal = cancelled ? SessionReader.CANCELLED : failure;
            if (refusal == null) {
                Worker running = Objects.requireNonNull(worker);
                running.thread.drive(running.reader);
                running.reader.add(read);
            } else {
                read.fail(refusal);
                read.stop();
            }
        }

        private void cancelOnThread() {
            Objects.requireNonNull(worker).reader.cancel(read);
        }
    }
}
