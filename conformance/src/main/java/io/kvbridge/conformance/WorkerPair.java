package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The two workers of a subject. They serve case after case, and are replaced when they die. */
final class WorkerPair implements AutoCloseable {
    final Subject subject;
    /** How often each side makes each call of the SPI in {@link ShortageCases}, once that is known. */
    final Map<Mode, Map<Role, int[]>> spiCallCounts = new EnumMap<>(Mode.class);

    private final String secret;
    private final Map<Role, Worker> byRole = new EnumMap<>(Role.class);
    private @Nullable Bridge toPeer;
    private int seeds;

    WorkerPair(Subject subject) {
        this.subject = subject;
        secret = subject.peer == null ? UUID.randomUUID().toString() : subject.peer.secret();
    }

    /** A seed that these workers have not used yet. */
    int seed() {
        return ++seeds;
    }

    Worker worker(Role role) {
        Worker worker = byRole.get(role);
        if (worker == null || !worker.alive()) {
            try {
                worker = new Worker(start(role));
            } catch (IOException e) {
                throw new UncheckedIOException(e.getMessage(), e);
            }
            byRole.put(role, worker);
        }
        return worker;
    }

    private WorkerChannel start(Role role) throws IOException {
        Subject.Peer peer = subject.peer;
        if (peer == null || peer.role() != role) {
            String host = peer == null ? "127.0.0.1" : PeerChannel.localAddressFor(peer.address());
            return new ChildChannel(subject.path, subject.side(role), host, secret, subject.waitLimit());
        }
        if (toPeer == null) {
            toPeer = Bridge.start(Settings.defaults().secret(secret));
        }
        return new PeerChannel(toPeer, peer.address(), subject.path, subject.side(role), subject.waitLimit());
    }

    /** Kills the workers, and returns what they printed. After a failure their state is unknown. */
    String killAndCollectLogs() {
        StringBuilder logs = new StringBuilder();
        byRole.forEach((role, worker) -> {
            try {
                String log = worker.alive() ? worker.channel.log() : "";
                logs.append(log.isEmpty() ? "" : "\n--- the " + role + " printed:\n" + log);
                worker.kill();
            } catch (UncheckedIOException e) {
                logs.append("\n--- the ").append(role).append(" is lost: ").append(e.getMessage());
            }
        });
        byRole.clear();
        return logs.toString();
    }

    @Override
    public void close() {
        killAndCollectLogs();
        if (toPeer != null) {
            toPeer.close();
        }
    }
}
