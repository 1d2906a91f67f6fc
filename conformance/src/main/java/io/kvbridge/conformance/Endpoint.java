package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.conformance.worker.Valve;
import io.kvbridge.conformance.worker.WorkerApi;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One bridge in a worker, for the length of a case. */
final class Endpoint {
    final CaseRun run;
    final Role role;
    final Worker worker;
    final WorkerApi api;
    final WorkerApi.BridgeHandle handle;
    final Bridge bridge;
    final Valve valve;
    final List<Blocks> blocks = new ArrayList<>();
    private boolean closed;
    private boolean readerMayLackProof;

    Endpoint(CaseRun run, Role role, Worker worker, int port) {
        this.run = run;
        this.role = role;
        this.worker = worker;
        api = worker.api;
        List<String> options = new ArrayList<>();
        run.options.forEach((name, value) -> options.addAll(List.of(name, value)));
        try {
            handle = api.start(port, run.grace, run.drainTimeout, options, run.valved, run.injectable);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        bridge = handle.bridge();
        valve = handle.valve();
    }

    boolean open() {
        return !closed && worker.alive();
    }

    /** Whether its bridge has stopped for good, and refuses new operations. */
    boolean stopped() {
        return handle.stopped();
    }

    /** Holds this many blocks of a new pool, in shuffled order. A source's hold fresh data. */
    Blocks take(int count) {
        return take(CaseRun.PLANES, CaseRun.BLOCK_BYTES, count);
    }

    Blocks take(int planes, int blockBytes, int count) {
        Pool pool = handle.allocate(planes, blockBytes, count + count / 4);
        return new Blocks(this, pool, pool, count);
    }

    Options within(Duration timeout) {
        return api.options().timeout(timeout);
    }

    /** Options whose deadline no case reaches. */
    Options noDeadline() {
        return within(CaseRun.NEVER);
    }

    /** A peer's ticket, carried here as text. */
    Ticket ticket(Grant grant) {
        return api.decode(grant.ticket().encode());
    }

    /** Waits until an operation has settled, and checks its reason. */
    Outcome expect(String what, Operation operation, Reason... allowed) {
        String whose = "the " + role + "'s " + what;
        return run.expect(whose, run.await(whose + " settles", operation::poll), allowed);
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

    /**
     * Notes that a reader was killed. On a path that cannot stop readers, this bridge may never get proof of that.
     */
    void readerKilled() {
        readerMayLackProof |= !valve.stopsReaders();
    }

    /** Lets the worker drop every object that this endpoint and its blocks do not need. */
    void forgetUnusedObjects() {
        List<Object> kept = new ArrayList<>(List.of(handle, bridge, valve));
        blocks.forEach(held -> kept.addAll(held.remoteObjects()));
        api.forgetAllBut(kept);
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
            run.eventually("the " + role + " holds no block", () -> held.pool.heldBlocks() == 0);
        }
        Violation.LEAK.unless(bridge.healthy(), "the " + role + " has something in quarantine");
        if (role == Role.SOURCE && run.stoppedReader != null) {
            // A bridge that has stopped cannot say that its reads have, so only its exit is proof.
            run.stoppedReader.kill();
            run.stoppedReader = null;
            readerKilled();
        }
        close();
        if (!bridge.healthy()) {
            Violation.LEAK.unless(readerMayLackProof, "the " + role + " closed without proof for its memory");
            run.note("the source's memory stayed mapped, with no proof that its killed reader had stopped");
            worker.kill();
        }
    }
}
