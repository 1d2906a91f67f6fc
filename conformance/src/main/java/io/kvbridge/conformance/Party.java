package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.conformance.worker.Engine;
import io.kvbridge.conformance.worker.Valve;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One bridge in a worker, for the length of a case. */
final class Party {
    final Scene scene;
    final Role role;
    final Worker worker;
    final Engine engine;
    final Engine.Node node;
    final Bridge bridge;
    final Valve valve;
    final List<Blocks> blocks = new ArrayList<>();
    private boolean closed;
    private boolean readerUnproven;

    Party(Scene scene, Role role, Worker worker, int port) {
        this.scene = scene;
        this.role = role;
        this.worker = worker;
        engine = worker.engine;
        List<String> options = new ArrayList<>();
        scene.options.forEach((name, value) -> options.addAll(List.of(name, value)));
        try {
            node = engine.start(port, scene.grace, scene.drainTimeout, options);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        bridge = node.bridge();
        valve = node.valve();
    }

    boolean open() {
        return !closed && worker.alive();
    }

    /** Holds this many blocks of a new pool, in shuffled order. A source's hold fresh data. */
    Blocks take(int count) {
        return take(Scene.PLANES, Scene.BLOCK_BYTES, count);
    }

    Blocks take(int planes, int blockBytes, int count) {
        Pool pool = node.allocate(planes, blockBytes, count + count / 4);
        return new Blocks(this, pool, pool, count);
    }

    Options within(Duration timeout) {
        return engine.options().timeout(timeout);
    }

    /** Options whose deadline no case reaches. */
    Options patient() {
        return within(Scene.NEVER);
    }

    /** A peer's ticket, carried here as text. */
    Ticket ticket(Grant grant) {
        return engine.decode(grant.ticket().encode());
    }

    /** Waits until an operation has settled, and checks its reason. */
    Outcome expect(String what, Operation operation, Reason... allowed) {
        String whose = "the " + role + "'s " + what;
        return scene.expect(whose, scene.await(whose + " settles", operation::poll), allowed);
    }

    void succeed(String what, Operation operation) {
        expect(what, operation, Reason.NONE);
    }

    int port() {
        String address = bridge.address().orElseThrow();
        return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
    }

    void checkMarkers() {
        List.copyOf(blocks).forEach(Blocks::checkMarker);
    }

    /** Says that a reader of this bridge was killed, of which a path that cannot stop readers may never get proof. */
    void readerKilled() {
        readerUnproven |= !valve.stopsReaders();
    }

    /** Lets the worker drop every object that this party and its blocks do not need. */
    void forgetTheRest() {
        List<Object> kept = new ArrayList<>(List.of(node, bridge, valve));
        blocks.forEach(held -> kept.addAll(held.remoteObjects()));
        engine.forgetAllBut(kept);
    }

    void close() {
        closed = true;
        bridge.close();
    }

    void finish() {
        if (!open()) {
            return;
        }
        for (Blocks held : blocks) {
            held.lease.close();
        }
        for (Blocks held : blocks) {
            scene.eventually("the " + role + " holds no block", () -> held.pool.heldBlocks() == 0);
        }
        Violation.LEAK.unless(bridge.healthy(), "the " + role + " has something in quarantine");
        close();
        if (!bridge.healthy()) {
            Violation.LEAK.unless(readerUnproven, "the " + role + " closed without proof for its memory");
            scene.note("the source's memory stayed mapped, with no proof that its killed reader had stopped");
            worker.kill();
        }
    }
}
