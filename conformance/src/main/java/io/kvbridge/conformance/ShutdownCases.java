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
                cases.add(new Case(mode + "." + role + "-retires.mid-copy", scene -> letGo(scene, mode, role, false)));
                cases.add(new Case(mode + "." + role + "-closes.mid-copy", scene -> letGo(scene, mode, role, true)));
            }
        }
        return cases;
    }

    private static void letGo(Scene scene, Mode mode, Role role, boolean close) {
        int count = scene.blocks();
        Pool memory = scene.another(role).node.allocate(Scene.PLANES, Scene.BLOCK_BYTES, count);
        Party party = scene.party(role);
        Blocks own = new Blocks(party, party.node.adopt(memory), memory, count);
        Blocks peers = scene.party(role.other()).take(count);
        Handoff handoff =
                (role == Role.SOURCE ? new Handoff(mode, own, peers) : new Handoff(mode, peers, own)).keep(role);
        handoff.startAndHold();
        if (close) {
            party.close();
            Violation.LEAK.unless(party.bridge.healthy(), "close found no proof, although its peer is running");
        } else {
            party.succeed("retire", own.pool.retire());
        }
        Violation.EARLY_RELEASE.unless(handoff.operation(role).poll().isPresent(), "the memory came back under a copy");
        own.mark();
        handoff.end(role, Reason.CLOSED);
        handoff.end(role.other(), Reason.PEER_CANCELLED);
        if (close) {
            party.valve.open();
            scene.restart(role, 0);
        }
        scene.flush(mode);
        own.checkMarker();
    }
}
