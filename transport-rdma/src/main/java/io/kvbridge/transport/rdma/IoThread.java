package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.ReadChain;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Posts and polls for every reader of a bridge. It spins while there is work, then sleeps on the completion channels. */
final class IoThread implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(IoThread.class);

    final Mailbox mailbox;

    private final long spinNanos;
    private final IntConsumer takeNotice;
    private final List<Reader> busy = new ArrayList<>();

    IoThread(List<Nic> nics, long spinNanos) throws IOException {
        this.spinNanos = spinNanos;
        takeNotice = nic -> nics.get(nic).takeNotice();
        mailbox = new Mailbox(nics.stream().mapToInt(Nic::channelDescriptor).toArray());
    }

    /** Drives a reader until it has nothing left to do. Call it from a task. */
    void drive(Reader reader) {
        if (!busy.contains(reader)) {
            busy.add(reader);
        }
    }

    @Override
    public void run() {
        try (ReadChain chain = new ReadChain()) {
            boolean worked = true;
            long idleSince = 0;
            while (!mailbox.closed()) {
                boolean ranTasks = mailbox.runTasks();
                if (work(chain) || ranTasks) {
                    worked = true;
                } else if (worked) {
                    worked = false;
                    idleSince = System.nanoTime();
                } else if (System.nanoTime() - idleSince < spinNanos) {
                    Thread.onSpinWait();
                } else {
                    sleep(chain);
                    worked = true;
                }
            }
        }
        mailbox.finish();
    }

    private void sleep(ReadChain chain) {
        for (int i = 0; i < busy.size(); i++) {
            busy.get(i).arm();
        }
        // A completion that came before its queue was armed gives no notice.
        if (!work(chain)) {
            mailbox.sleep(-1, takeNotice);
        }
    }

    private boolean work(ReadChain chain) {
        boolean any = false;
        for (int i = busy.size() - 1; i >= 0; i--) {
            Reader reader = busy.get(i);
            try {
                any |= reader.work(chain);
            } catch (RuntimeException e) {
                LOG.error("An RDMA session failed", e);
                mailbox.post(() -> reader.fail(e.toString()));
            }
            if (!reader.busy()) {
                busy.remove(i);
            }
        }
        return any;
    }
}
