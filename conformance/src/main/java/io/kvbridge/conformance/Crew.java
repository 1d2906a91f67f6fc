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
final class Crew implements AutoCloseable {
    final Subject subject;
    private final String secret;
    private final Map<Role, Worker> workers = new EnumMap<>(Role.class);
    private @Nullable Bridge toPeer;
    private int seeds;

    Crew(Subject subject) {
        this.subject = subject;
        secret = subject.peer == null ? UUID.randomUUID().toString() : subject.peer.secret();
    }

    /** A seed that no block of these workers holds. */
    int seed() {
        return ++seeds;
    }

    Worker worker(Role role) {
        Worker worker = workers.get(role);
        if (worker == null || !worker.alive()) {
            try {
                worker = new Worker(start(role));
            } catch (IOException e) {
                throw new UncheckedIOException(e.getMessage(), e);
            }
            workers.put(role, worker);
        }
        return worker;
    }

    private Link start(Role role) throws IOException {
        Subject.Peer peer = subject.peer;
        if (peer == null || peer.role() != role) {
            String host = peer == null ? "127.0.0.1" : PeerLink.facing(peer.address());
            return new ChildLink(subject.path, subject.side(role), host, secret, subject.waitLimit());
        }
        if (toPeer == null) {
            toPeer = Bridge.start(Settings.defaults().secret(secret));
        }
        return new PeerLink(toPeer, peer.address(), subject.path, subject.side(role), subject.waitLimit());
    }

    /** Kills the workers, whose state a failure has left unknown, and returns what they printed. */
    String dismiss() {
        StringBuilder logs = new StringBuilder();
        workers.forEach((role, worker) -> {
            try {
                String log = worker.alive() ? worker.link.log() : "";
                logs.append(log.isEmpty() ? "" : "\n--- the " + role + " printed:\n" + log);
                worker.kill();
            } catch (UncheckedIOException e) {
                logs.append("\n--- the ").append(role).append(" is lost: ").append(e.getMessage());
            }
        });
        workers.clear();
        return logs.toString();
    }

    @Override
    public void close() {
        dismiss();
        if (toPeer != null) {
            toPeer.close();
        }
    }
}
