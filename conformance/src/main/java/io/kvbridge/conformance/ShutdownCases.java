package io.kvbridge.conformance;

import io.kvbridge.Pool;
import io.kvbridge.Reason;
import java.util.ArrayList;
import java.util.List;

/** Retiring a pool and closing a bridge in mid-copy. The memory is adopted, so the suite can reuse it afterwards. */
final class ShutdownCases {
    private ShutdownCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                cases.add(new Case(
                        mode + "." + role + "-retires.mid-copy", run -> releaseMemory(run, mode, role, false)));
                cases.add(
                        new Case(mode + "." + role + "-closes.mid-copy", run -> releaseMemory(run, mode, role, true)));
            }
        }
        return cases;
    }

    private static void releaseMemory(CaseRun run, Mode mode, Role role, boolean close) {
        int count = run.blocks();
        Pool memory = run.another(role).handle.allocate(CaseRun.PLANES, CaseRun.BLOCK_BYTES, count);
        Endpoint endpoint = run.endpoint(role);
        Blocks own = new Blocks(endpoint, endpoint.handle.adopt(memory), memory, count);
        Blocks peers = run.endpoint(role.other()).take(count);
        Handoff handoff = (role == Role.SOURCE ? new Handoff(mode, own, peers) : new Handoff(mode, peers, own))
                .leaveLeaseOpen(role);
        handoff.startAndHold();
        if (close) {
            endpoint.close();
            Violation.LEAK.unless(endpoint.bridge.healthy(), "close found no proof, although its peer is running");
        } else {
            endpoint.succeed("retire", own.pool.retire());
        }
        Violation.EARLY_RELEASE.unless(handoff.operation(role).poll().isPresent(), "the memory came back under a copy");
        own.mark();
        handoff.end(role, Reason.CLOSED);
        handoff.end(role.other(), Reason.PEER_CANCELLED);
        if (close) {
            endpoint.valve.open();
            run.restart(role, 0);
        }
        run.verifyPath(mode);
        own.checkMarker();
    }
}
