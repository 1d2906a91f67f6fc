package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Nic;
import java.io.IOException;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a bridge's sessions. It hears the devices' events, has sessions replaced whose rails have changed, and destroys
 * those that are closed, which takes too long for the I/O thread.
 */
final class Keeper implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(Keeper.class);

    /** A port that comes up sends several events, and may flap. A session is replaced for it only after this quiet. */
    private static final long SETTLE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final long DESTROY_AGAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private record Timer(long dueNanos, Runnable task) {}

    final Mailbox mailbox;

    private final Fabric fabric;
    private final Set<RdmaSession> sessions = ConcurrentHashMap.newKeySet();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>((a, b) -> Long.signum(a.dueNanos - b.dueNanos));
    private long changes;

    Keeper(Fabric fabric) throws IOException {
        this.fabric = fabric;
        mailbox = new Mailbox(
                fabric.nics().stream().mapToInt(Nic::eventDescriptor).toArray());
    }

    /** Those that are not yet destroyed. */
    Set<RdmaSession> sessions() {
        return sessions;
    }

    /** Runs a task on this thread after a while, unless the bridge closes first. */
    void after(long nanos, Runnable task) {
        mailbox.post(() -> timers.add(new Timer(System.nanoTime() + nanos, task)));
    }

    /** Destroys a session's queues, and goes on trying if it cannot. */
    void destroy(RdmaSession session) {
        mailbox.post(() -> {
            if (session.tryDestroy()) {
                sessions.remove(session);
            } else {
                after(DESTROY_AGAIN_NANOS, () -> destroy(session));
            }
        });
    }

    @Override
    public void run() {
        while (!mailbox.closed()) {
            mailbox.runTasks();
            Timer next = timers.peek();
            long nanos = next == null ? 0 : next.dueNanos - System.nanoTime();
            if (next != null && nanos <= 0) {
                mailbox.post(timers.remove().task);
            } else {
                int millis = next == null ? -1 : (int) TimeUnit.NANOSECONDS.toMillis(nanos) + 1;
                mailbox.sleep(millis, nic -> takeEvents(fabric.nics().get(nic)));
            }
        }
        mailbox.finish();
    }

    /** At once, and before any queue is destroyed, so that a failed queue's address still names it. */
    private void takeEvents(Nic nic) {
        String change = null;
        for (Nic.Event event = nic.takeEvent(); event != null; event = nic.takeEvent()) {
            String report = nic.name() + " reports: " + event.name();
            LOG.debug("{}", report);
            if (event.failedQueue() == 0) {
                change = report;
            }
            for (RdmaSession session : sessions) {
                if (session.owns(event.failedQueue())) {
                    mailbox.post(() -> session.replace(report));
                }
            }
        }
        if (change != null) {
            long thisChange = ++changes;
            mailbox.post(() -> review(false));
            after(SETTLE_NANOS, () -> {
                if (changes == thisChange) {
                    review(true);
                }
            });
        }
    }

    private void review(boolean settled) {
        Fabric.Survey now = fabric.survey();
        for (RdmaSession session : sessions) {
            if (!now.rails().containsAll(session.linkedRails())) {
                session.replace(
                        now.unusable().isEmpty()
                                ? "the address of an RDMA port has changed"
                                : "an RDMA port was lost or has changed: " + String.join(", ", now.unusable()));
            } else if (settled && !session.rails().containsAll(now.rails())) {
                session.replace("an RDMA port has come up");
            }
        }
    }
}
