package io.kvbridge.sim;

import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** One grant, the transfers that use its ticket, and what their successes must mean for the bytes. */
final class Exchange {
    private static final long PATIENT_NANOS = 30 * World.MILLIS;

    /** One copy: the holder's own bytes, and the positions in a part of the grant that they pair with. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Pairing(Use own, Use part, int[] positions) {}

    private final World world;
    private final Node owner;
    private final boolean writable;
    private final boolean calm;
    private final List<Use> parts = new ArrayList<>();
    private final List<Pairing> pairings = new ArrayList<>();
    private final List<Watched> mustSucceedIfCalm = new ArrayList<>();
    private Ticket ticket;
    /** Whether something about it gives a good reason to fail. */
    private boolean spoiled;

    /** {@code calm} says that nothing goes wrong while it runs. */
    Exchange(Node owner, boolean calm) {
        this.calm = calm;
        this.owner = owner;
        world = owner.world;
        writable = world.chance(45);
    }

    void grant() {
        Conditions conditions = world.conditions;
        for (int left = world.chance(70) ? 1 : 2; left > 0; left--) {
            int blocks = world.chance(3) ? 0 : world.oneOf(List.of(1, 2, 2, 3, 4, 6));
            int bytes = world.chance(55) ? conditions.blockBytes : world.oneOf(List.of(1, 4, 4, 6));
            parts.add(world.referee.plan(owner, blocks, world.between(1, conditions.planes), bytes, writable));
        }
        int holders = world.chance(70) ? 1 : 2;
        boolean reusable = world.chance(25);
        long timeout = timeoutNanos();
        Options options =
                reusable ? within(timeout).reusable() : within(timeout).readers(holders);
        Watched grant = world.referee.start(
                owner,
                parts,
                timeout,
                () -> writable
                        ? owner.bridge.grantWrite(options, views(parts))
                        : owner.bridge.grantRead(options, views(parts)));
        if (grant == null) {
            return;
        }
        ticket = ((Grant) grant.operation).ticket();
        grant.whenSettled = outcome -> {
            if (writable && outcome.succeeded()) {
                requireFilled();
            }
        };
        if (writable || !reusable) {
            mustSucceedIfCalm.add(grant);
        }
        invite(holders);
    }

    /** Gives each reader every piece, and shares the pieces out among the writers, at times one to two of them. */
    private void invite(int holders) {
        List<List<Piece>> shares =
                Stream.<List<Piece>>generate(ArrayList::new).limit(holders).toList();
        boolean whole = world.chance(25);
        spoiled |= whole && writable && holders > 1;
        for (int index = 0; index < parts.size(); index++) {
            for (Cut cut : parts.get(index).cut.pieces(world)) {
                boolean toAll = !writable || world.chance(15);
                spoiled |= writable && toAll && holders > 1;
                for (List<Piece> share : toAll ? shares : List.of(world.oneOf(shares))) {
                    share.add(new Piece(index, cut));
                }
            }
        }
        // A grant that is full, as an empty part may make it early, turns later writers away.
        spoiled |= writable && parts.stream().anyMatch(part -> part.offsets.length == 0);
        for (List<Piece> share : shares) {
            if (whole || !share.isEmpty()) {
                long late = world.faults.happens(8, "a ticket is used late") ? world.stallNanos() : 0;
                world.after(late + world.random.nextLong(200 * World.MICROS), null, () -> {
                    Node holder = world.faults.somePeerOf(owner);
                    Workload.act(holder, 0, whole ? () -> transferWhole(holder) : () -> transfer(holder, share));
                });
            }
        }
    }

    private record Piece(int part, Cut cut) {}

    private void transferWhole(Node holder) {
        List<Use> own = new ArrayList<>();
        List<Pairing> paired = new ArrayList<>();
        for (Use part : parts) {
            Cut all = Cut.whole(part.cut.blocks().length, part.cut.planes().length, part.cut.bytesPerBlock());
            paired.add(pair(holder, part, all));
            own.add(paired.getLast().own);
        }
        own.stream().filter(Objects::nonNull).forEach(use -> use.endsWithRelease = true);
        long timeout = timeoutNanos();
        Options options = world.chance(30) ? within(timeout).note("whole") : within(timeout);
        started(
                world.referee.start(
                        holder,
                        own,
                        timeout,
                        () -> writable
                                ? holder.bridge.write(ticket, options, views(own))
                                : holder.bridge.read(ticket, options, views(own))),
                paired,
                "");
    }

    private void transfer(Node holder, List<Piece> share) {
        long timeout = timeoutNanos();
        Transfer transfer = holder.bridge.open(Ticket.decode(ticket.encode()), within(timeout));
        Watched watched = world.referee.watch(holder, transfer, List.of(), timeout);
        mustSucceedIfCalm.add(watched);
        List<Watched> copies = new ArrayList<>();
        watched.whenSettled = outcome -> {
            for (Watched copy : copies) {
                Optional<Outcome> ofCopy = copy.operation.poll();
                world.require(ofCopy.isPresent(), "early release: a transfer settled before one of its copies");
                world.require(
                        !outcome.succeeded()
                                || ofCopy.filter(Outcome::succeeded).isPresent(),
                        "false success: a transfer succeeded although one of its copies failed");
            }
        };
        copyEach(holder, transfer, share.iterator(), copies);
    }

    private void copyEach(Node holder, Transfer transfer, Iterator<Piece> pieces, List<Watched> copies) {
        if (!pieces.hasNext()) {
            if (world.chance(30)) {
                transfer.finish("pieces");
            } else {
                transfer.finish();
            }
            return;
        }
        Piece piece = pieces.next();
        Pairing pairing = pair(holder, parts.get(piece.part), piece.cut);
        Part part = piece.cut.of(transfer.part(piece.part));
        long timeout = timeoutNanos();
        String path = world.conditions.hasPipe && world.chance(20) ? "pipe" : "";
        Options options = path.isEmpty() ? within(timeout) : within(timeout).requirePath(path);
        Watched copy = world.referee.start(
                holder,
                Collections.singletonList(pairing.own),
                timeout,
                () -> writable
                        ? transfer.copy(pairing.own.view, part, options)
                        : transfer.copy(part, pairing.own.view, options));
        started(copy, List.of(pairing), path);
        if (copy != null && transfer.poll().isEmpty()) {
            copies.add(copy);
        }
        Workload.act(
                holder,
                world.chance(60) ? 0 : world.random.nextLong(500 * World.MICROS),
                () -> copyEach(holder, transfer, pieces, copies));
    }

    private Pairing pair(Node holder, Use part, Cut cut) {
        Use own = world.referee.plan(holder, cut.blocks().length, cut.planes().length, cut.bytesPerBlock(), !writable);
        return new Pairing(own, part, cut.positions(part.cut.blocks().length, part.cut.bytesPerBlock()));
    }

    private void started(Watched copy, List<Pairing> paired, String requiredPath) {
        if (copy == null) {
            spoiled = true;
            return;
        }
        mustSucceedIfCalm.add(copy);
        pairings.addAll(paired);
        int breaksBefore = world.faults.brokenRoutes();
        copy.whenSettled = outcome -> {
            if (outcome.succeeded()) {
                paired.forEach(this::requireArrived);
                long bytes = paired.stream()
                        .mapToLong(pairing -> pairing.positions.length)
                        .sum();
                world.require(
                        outcome.bytes() == bytes, "false success: the outcome counts other bytes than were copied");
                world.require(bytes == 0 || outcome.path().startsWith(requiredPath), "silent fallback: another path");
                if (world.faults.brokenRoutes() > breaksBefore) {
                    world.reach(Reached.SUCCESS_AFTER_BROKEN_ROUTE);
                }
            }
        };
    }

    private void requireArrived(Pairing pairing) {
        for (int i = 0; i < pairing.positions.length; i++) {
            int position = pairing.positions[i];
            if (!writable) {
                world.reach(Reached.READ_SUCCEEDED);
                world.require(
                        pairing.own.landed(i) == pairing.part.content[position],
                        "false success: a read gave other bytes than were granted");
            } else {
                world.require(
                        pairing.part.landed(position) == pairing.own.content[i],
                        "false success: a write left other bytes than it was given");
                if (!pairing.part.ended) {
                    // A filled byte is never written again.
                    world.ram.writable.clear(pairing.part.offsets[position]);
                }
            }
        }
    }

    private void requireFilled() {
        for (Use part : parts) {
            BitSet filled = new BitSet();
            for (Pairing pairing : pairings) {
                for (int i = 0; i < pairing.positions.length && pairing.part.equals(part); i++) {
                    if (part.landed(pairing.positions[i]) == pairing.own.content[i]) {
                        filled.set(pairing.positions[i]);
                    }
                }
            }
            world.require(
                    filled.cardinality() == part.offsets.length,
                    "false success: a write grant holds bytes that no writer gave");
        }
        world.reach(Reached.WRITE_GRANT_FILLED);
    }

    void requireSuccessIfCalm() {
        for (Watched watched : mustSucceedIfCalm) {
            if (calm && !spoiled && !watched.outcome.succeeded()) {
                world.violate("needless failure: with nothing wrong, " + watched + " ended " + watched.outcome, null);
            }
        }
    }

    private long timeoutNanos() {
        return world.faults.happens(10, "a deadline is tight")
                ? world.random.nextLong(1, 1500 * World.MICROS)
                : PATIENT_NANOS;
    }

    private static Options within(long nanos) {
        return Options.within(Duration.ofNanos(nanos));
    }

    private static View[] views(List<Use> uses) {
        return uses.stream().map(use -> use.view).toArray(View[]::new);
    }
}
