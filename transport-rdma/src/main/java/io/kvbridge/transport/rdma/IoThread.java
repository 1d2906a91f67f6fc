package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.Numa;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.ReadChain;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Posts and polls on some of a bridge's NICs, for all its sessions. It spins while there is work, then sleeps on the completion channels. */
final class IoThread implements Runnable {

    final Mailbox mailbox;

    private final List<Nic> nics;
    private final ReadChain chain = new ReadChain();
    private final long spinNanos;
    private final IntConsumer takeNotice;
    private final List<SessionReader> busy = new ArrayList<>();

    IoThread(List<Nic> nics, long spinNanos) throws IOException {
        this.nics = nics;
        this.spinNanos = spinNanos;
        takeNotice = nic -> nics.get(nic).takeNotice();
        mailbox = new Mailbox(nics.stream().mapToInt(Nic::channelDescriptor).toArray());
    }

    /** Shares the NICs out among at most so many threads, and keeps those of a NUMA node together. */
    static List<List<Nic>> group(List<Nic> nics, int threads) throws IOException {
        Map<Nic, Integer> nodes = new HashMap<>();
        for (Nic nic : nics) {
            nodes.put(nic, Numa.nodeOf(nic.sysfs().resolve("device")));
        }
        List<Nic> byNode = nics.stream()
                .sorted(Comparator.comparing(nic -> nodes.getOrDefault(nic, -1)))
                .toList();
        int count = Math.min(threads, nics.size());
        return IntStream.range(0, count)
                .mapToObj(i -> byNode.subList(i * nics.size() / count, (i + 1) * nics.size() / count))
                .toList();
    }

    boolean polls(Nic nic) {
        return nics.contains(nic);
    }

    /** Drives a reader until it has nothing left to do. Call it from a task. */
    void drive(SessionReader reader) {
        if (!busy.contains(reader)) {
            busy.add(reader);
        }
    }

    @Override
    public void run() {
        Throwable failure = null;
        while (!mailbox.finished()) {
            try {
                if (failure != null) {
                    nics.forEach(Nic::takeNotice);
                    Shortage.report(failure);
                    failure = null;
                }
                workUntilIdle();
                sleep();
            } catch (RuntimeException | Error e) {
                // A reader that it touched has noted that, and fails its session at its next turn.
                failure = e;
                Shortage.pause();
            }
        }
    }

    private void workUntilIdle() {
        boolean worked = true;
        long idleSince = 0;
        while (!mailbox.finished()) {
            boolean ranTasks = mailbox.runTasks();
            if (work() || ranTasks) {
                worked = true;
            } else if (worked) {
                worked = false;
                idleSince = System.nanoTime();
            } else if (System.nanoTime() - idleSince < spinNanos) {
                Thread.onSpinWait();
            } else {
                return;
            }
        }
    }

    private void sleep() {
        for (int i = 0; i < busy.size(); i++) {
            busy.get(i).arm();
        }
        // A completion that came before its queue was armed gives no notice.
        if (!work()) {
            mailbox.sleep(-1, takeNotice);
        }
    }

    private boolean work() {
        boolean any = false;
        for (int i = busy.size() - 1; i >= 0; i--) {
            SessionReader reader = busy.get(i);
            any |= reader.work(chain);
            if (!reader.busy()) {
                busy.remove(i);
            }
        }
        return any;
    }
}
