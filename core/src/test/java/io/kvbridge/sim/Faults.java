package io.kvbridge.sim;

import java.util.ArrayList;
import java.util.List;

/** What goes wrong, and when: mostly just after bytes have moved, so that faults strike in mid-copy. */
final class Faults {
    private final World world;
    /** The newest incarnation at each address. */
    private final List<Node> current = new ArrayList<>();

    private int strikesLeft;
    private int brokenRoutes;
    private boolean active;
    private boolean bytesMoved;
    private boolean closeUnderWay;

    Faults(World world) {
        this.world = world;
    }

    void begin() {
        for (int port = world.chance(75) ? 2 : 3; port > 0; port--) {
            current.add(new Node(world, port));
        }
        active = !world.conditions.calm;
        strikesLeft = world.between(1, 4);
        world.shortages.begin();
    }

    /** Mostly the same one, so that links are used again. */
    Node someOwner() {
        return world.chance(75) ? current.getFirst() : world.oneOf(current);
    }

    /** Another process, or now and then the owner itself. */
    Node somePeerOf(Node owner) {
        Node peer = world.oneOf(current);
        return peer.address.equals(owner.address) && world.chance(95) ? somePeerOf(owner) : peer;
    }

    boolean happens(int percent, String what) {
        boolean happens = active && world.chance(percent);
        if (happens) {
            world.say("fault", what);
        }
        return happens;
    }

    /** How long some work of the node's own stalls; nearly always 0. */
    long stallOf(Node node, int percent) {
        if (!happens(percent, "a worker or a device stalls")) {
            return 0;
        }
        node.excused = true;
        return world.stallNanos();
    }

    void bytesMoved() {
        bytesMoved = true;
    }

    int brokenRoutes() {
        return brokenRoutes;
    }

    void maybeStrike() {
        boolean due = active && strikesLeft > 0 && world.random.nextInt(1000) < (bytesMoved ? 120 : 3);
        bytesMoved = false;
        world.shortages.maybeFillHeap(world.oneOf(current));
        if (due) {
            strike(world.oneOf(current));
        }
    }

    /** Returns whether it struck the node, one of whose threads is about to touch a copy's memory. */
    boolean strikeDuringCopy(Node node) {
        if (!active || strikesLeft == 0 || !world.chance(35)) {
            return false;
        }
        world.reach(Reached.FAULT_DURING_SYSTEM_CALL);
        strike(node);
        return true;
    }

    private void strike(Node node) {
        strikesLeft--;
        int kind = world.random.nextInt(100);
        if (kind < 40) {
            cancel(node);
        } else if (kind < 52) {
            freeze(node);
        } else if (kind < 76) {
            disturbSocket(node, kind < 64);
        } else if (kind < 82) {
            breakSession();
        } else if (kind < 89) {
            retire(node.somePool());
        } else {
            boolean kill = kind < 95;
            world.after(0, kill ? null : node, () -> restart(node, kill));
        }
    }

    private void cancel(Node node) {
        List<Watched> own = world.referee.unsettled.stream()
                .filter(watched -> watched.node.equals(node))
                .toList();
        if (!own.isEmpty()) {
            Watched victim = world.oneOf(own);
            world.after(0, node, () -> {
                world.say(victim, "is cancelled");
                victim.operation.cancel();
            });
        }
        if (world.chance(30)) {
            // The worst time for a peer to stall is when it is asked to stop.
            freeze(somePeerOf(node));
        }
    }

    private void freeze(Node node) {
        world.say(node, "freezes");
        node.excused = true;
        node.frozenUntilNanos = Math.max(node.frozenUntilNanos, world.now() + world.stallNanos());
    }

    private void disturbSocket(Node node, boolean cut) {
        if (node.sockets.isEmpty()) {
            return;
        }
        world.say(node, cut ? "has a connection cut" : "has a connection stall");
        SimSocket socket = world.oneOf(node.sockets);
        if (cut) {
            brokenRoutes++;
            socket.reset();
        } else {
            socket.stall(world.stallNanos());
        }
    }

    private void breakSession() {
        if (!world.fabric.sessions.isEmpty()) {
            world.say("fault", "a session breaks");
            brokenRoutes++;
            world.oneOf(world.fabric.sessions).breakDown();
        }
    }

    private void retire(SimPool pool) {
        Workload.act(pool.node, 0, () -> {
            if (pool.pool.heldBlocks() > 0) {
                world.reach(Reached.RETIRED_WITH_WORK);
            }
            pool.retire();
        });
    }

    /** Kills or closes a bridge, and starts another at its address. */
    private void restart(Node node, boolean kill) {
        // One thread stands for all, so it can leave a step for good, or wait in close, only at the outermost level.
        if (world.nested() || !node.usable() || (closeUnderWay && !kill)) {
            return;
        }
        if (world.referee.hasWork(node)) {
            world.reach(kill ? Reached.RESTARTED_WITH_WORK : Reached.CLOSED_WITH_WORK);
        }
        if (kill) {
            kill(node);
        } else {
            closeUnderWay = true;
            node.close();
            closeUnderWay = false;
        }
        replace(node);
    }

    /** Ends a process whose bridge has stopped, or holds memory that no proof will free. */
    void endProcess(Node node) {
        // A bridge that is closing or has no heap has not had its chance to report yet.
        if (world.nested()
                || (node.closing && closeUnderWay)
                || !node.hasHeap()
                || node.frozenUntilNanos > world.now()) {
            world.after(Conditions.DRAIN_NANOS, null, () -> endProcess(node));
        } else if (!node.dead) {
            if (node.monitor().hasStopped()) {
                world.require(!node.bridge.healthy(), "silent stop: it is healthy");
                world.referee.closed(node);
            }
            kill(node);
            replace(node);
        }
    }

    private void kill(Node node) {
        node.dead = true;
        node.sockets.forEach(SimSocket::reset);
        world.referee.died(node);
        world.fabric.exited(node);
    }

    private void replace(Node node) {
        if (current.contains(node)) {
            current.set(current.indexOf(node), world.atomically(() -> new Node(world, node.address.port())));
        }
    }

    /** From now on nothing goes wrong. */
    void end() {
        active = false;
        world.shortages.end();
    }
}
