package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.transport.rdma.verbs.Nic;
import java.io.IOException;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hears the devices' events, has sessions replaced whose rails have changed, and destroys those that are closed, which
 * takes too long for the I/O thread.
 */
final class EventThread implements Runnable {
    /** How long to wait before repeating something that failed. */
    static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final Logger LOG = LoggerFactory.getLogger(EventThread.class);

    /** A port that comes up sends several events, and may flap. Sessions take it in only after this long with no event. */
    private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private record Timer(long dueNanos, Task task) {}

    final Mailbox mailbox;

    private final Fabric fabric;
    private final Set<RdmaSession> sessions = ConcurrentHashMap.newKeySet();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>((a, b) -> Long.signum(a.dueNanos - b.dueNanos));
    private final Task review = new Task(this::review);
    private long quietAtNanos;

    EventThread(Fabric fabric) throws IOException {
        this.fabric = fabric;
        mailbox = new Mailbox(
                fabric.nics().stream().mapToInt(Nic::eventDescriptor).toArray());
    }

    /** Those that are not yet destroyed. */
    Set<RdmaSession> sessions() {
        return sessions;
    }

    /** Runs a task on this thread after a while, unless the bridge closes first. */
    void after(long nanos, Task task) {
        mailbox.post(new Task(() -> timers.add(new Timer(System.nanoTime() + nanos, task))));
    }

    @Override
    public void run() {
        Throwable failure = null;
        while (!mailbox.finished()) {
            try {
                if (failure != null) {
                    // Before any task, because destroying a queue waits for its events to be acknowledged.
                    fabric.nics().forEach(this::takeEvents);
                    Shortage.report(failure);
                    failure = null;
                }
                step();
            } catch (RuntimeException | Error e) {
                failure = e;
                Shortage.pause();
            }
        }
    }

    private void step() {
        mailbox.runTasks();
        Timer next = timers.peek();
        long nanos = next == null ? 0 : next.dueNanos - System.nanoTime();
        if (next != null && nanos <= 0) {
            mailbox.post(next.task);
            timers.remove();
        } else {
            int millis = next == null ? -1 : (int) TimeUnit.NANOSECONDS.toMillis(nanos) + 1;
            mailbox.sleep(millis, nic -> takeEvents(fabric.nics().get(nic)));
        }
    }

    /** It runs before any queue is destroyed, so that a failed queue's address still names it. */
    private void takeEvents(Nic nic) {
        nic.takeEvents(event -> {
            String report = nic.name() + " reports: " + event.name();
            LOG.debug("{}", report);
            if (event.failedQueue() == 0) {
                quietAtNanos = System.nanoTime() + QUIET_NANOS;
                mailbox.post(review);
                after(QUIET_NANOS, review);
            }
            for (RdmaSession session : sessions) {
                if (session.owns(event.failedQueue())) {
                    mailbox.post(new Task(() -> session.replace(report)));
                }
            }
        });
    }

    private void review() {
        Fabric.Survey now;
        try {
            now = fabric.survey();
        } catch (IOException e) {
            LOG.debug("The RDMA ports could not be surveyed, and will be again: {}", e.getMessage());
            after(RETRY_NANOS, review);
            return;
        }
        boolean quiet = System.nanoTime() - quietAtNanos >= 0;
        for (RdmaSession session : sessions) {
            if (!now.rails().containsAll(session.connectedRails())) {
                session.replace(
                        now.unusable().isEmpty()
                                ? "the address of an RDMA port has changed"
                                : "an RDMA port was lost or has changed: " + String.join(", ", now.unusable()));
            } else if (quiet && !session.rails().containsAll(now.rails())) {
                session.replace("an RDMA port has come up");
            }
        }
    }
}
