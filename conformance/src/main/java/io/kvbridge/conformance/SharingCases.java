package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.ConflictException;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Reason;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.conformance.worker.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Blocks and grants that several operations have a claim on. */
final class SharingCases {
    private SharingCases() {}

    static List<Case> all() {
        return List.of(
                new Case("read.kv-and-auxiliary-record-stay-held-together", scene -> auxiliary(scene, Mode.READ)),
                new Case("push.kv-and-auxiliary-record-stay-held-together", scene -> auxiliary(scene, Mode.PUSH)),
                new Case("read.grant-waits-for-every-reader", SharingCases::severalReaders),
                new Case("read.shared-prefix-stays-held-by-the-other-request", SharingCases::sharedPrefix),
                new Case("read.second-writer-of-a-slot-is-refused", SharingCases::twoWriters),
                new Case("read.each-grant-expires-on-its-own-time", SharingCases::independentExpiry),
                new Case("read.cleanup-needs-no-free-block", SharingCases::fullPool),
                new Case("read.success-stays-a-success", SharingCases::successStays),
                new Case("read.failure-stays-a-failure", SharingCases::failureStays),
                new Case("push.grant-is-filled-by-several-writers", SharingCases::severalWriters),
                new Case("push.failed-range-reopens-and-filled-range-does-not", SharingCases::reopening));
    }

    private static void auxiliary(Scene scene, Mode mode) {
        Blocks kv = scene.source().take(8);
        Blocks record = scene.source().take(1, 64, 1);
        Blocks kvSlots = scene.destination().take(8);
        Blocks recordSlot = scene.destination().take(1, 64, 1);
        Engine.Latch sampled = scene.source().engine.latch();
        View[] from = {kv.view(), sampled.guard(record.view())};
        List<Operation> ends =
                CopyCases.exchange(scene, mode, from, new View[] {kvSlots.view(), recordSlot.view()}, "");
        kv.handBack(kv);
        record.handBack(record);
        kvSlots.handBack(kv);
        recordSlot.handBack(record);
        Blocks owned = mode == Mode.READ ? kv : kvSlots;
        // The holder's KV blocks have only their own copy to wait for, and may come back first.
        scene.eventually("the KV arrives", () -> kvSlots.arrivedFrom(kv) == kvSlots.slices() || kvSlots.back());
        scene.flush(mode);
        for (Blocks held : List.of(owned, record, recordSlot)) {
            held.checkHeld("the auxiliary record has not settled");
        }
        Violation.FALSE_SUCCESS.unless(ends.getLast().poll().isEmpty(), "it ended without the auxiliary record");
        sampled.open();
        scene.destination().succeed("handoff", ends.getLast());
        kvSlots.checkAll(kvSlots.awaitBack().matchedAtRelease(), "for the KV");
        recordSlot.checkAll(recordSlot.awaitBack().matchedAtRelease(), "for the auxiliary record");
    }

    private static Operation read(Blocks to, Grant grant) {
        return to.party.bridge.read(to.party.ticket(grant), to.party.patient(), to.view());
    }

    /** Starts a read that stops halfway. */
    private static Operation readHalf(Blocks to, Grant grant) {
        to.party.valve.shutAfter(to.view().totalBytes() / 2);
        Operation read = read(to, grant);
        to.party.scene.eventually("the read reaches the valve", to.party.valve::holding);
        return read;
    }

    private static void severalReaders(Scene scene) {
        Blocks from = scene.source().take(8);
        Blocks slow = scene.destination().take(8);
        Blocks quick = scene.another(Role.DESTINATION).take(8);
        Grant grant = scene.source().bridge.grantRead(scene.source().patient().readers(2), from.view());
        from.handBack(from);
        Operation slowRead = readHalf(slow, grant);
        quick.party.succeed("first read", read(quick, grant));
        quick.checkArrivedFrom(from);
        from.checkHeld("one of its two readers is in mid-copy");
        scene.wake();
        slow.party.succeed("second read", slowRead);
        slow.checkArrivedFrom(from);
        scene.source().succeed("grant", grant);
        quick.party.expect("third read", read(quick, grant), Reason.STALE_TICKET);
    }

    private static void sharedPrefix(Scene scene) {
        Party source = scene.source();
        Blocks from = source.take(8);
        Blocks to = scene.destination().take(8);
        Grant staying = source.bridge.grantRead(source.patient(), from.view());
        Operation read = readHalf(to, staying);
        int[] prefix = Arrays.copyOf(from.ids, 4);
        try (Lease other = from.pool.claim(prefix)) {
            Grant leaving = source.bridge.grantRead(source.patient(), other.view());
            leaving.cancel();
            source.expect("other request's grant", leaving, Reason.CANCELLED);
            scene.refused(
                    "writing to a prefix that is being read",
                    ConflictException.class,
                    () -> other.writing(other.view()));
        }
        from.handBack(from);
        from.checkHeld("another request still reads them");
        Violation.EARLY_RELEASE.unless(
                from.pool.lease(from.pool.blockCount() - 7).isEmpty(), "held blocks were leased");
        scene.wake();
        to.party.succeed("read", read);
        to.checkArrivedFrom(from);
    }

    private static void twoWriters(Scene scene) {
        Party destination = scene.destination();
        Blocks first = scene.source().take(8);
        Blocks second = scene.source().take(8);
        Blocks slot = destination.take(8);
        Engine.Latch latch = scene.source().engine.latch();
        Bridge source = scene.source().bridge;
        Grant gated = source.grantRead(scene.source().patient(), latch.guard(first.view()));
        Grant rival = source.grantRead(scene.source().patient(), second.view());
        Operation read = read(slot, gated);
        scene.refused("a second read into the same slot", ConflictException.class, () -> read(slot, rival));
        try (Lease alias = slot.pool.claim(slot.ids[3])) {
            View oneByte = alias.view().planes(1).bytes(100, 1);
            Options options = destination.patient();
            scene.refused(
                    "a write grant of the slot",
                    ConflictException.class,
                    () -> destination.bridge.grantWrite(options, oneByte));
            scene.refused(
                    "a read grant of the slot",
                    ConflictException.class,
                    () -> destination.bridge.grantRead(options, oneByte));
            scene.refused("the engine's write to the slot", ConflictException.class, () -> alias.writing(oneByte));
        }
        slot.handBack(first);
        scene.refused("a claim of a closed lease's slot", ConflictException.class, () -> slot.pool.claim(slot.ids[0]));
        latch.open();
        destination.succeed("first read", read);
        slot.checkAll(slot.awaitBack().matchedAtRelease(), "after the first writer's success");
        rival.cancel();
    }

    private static void independentExpiry(Scene scene) {
        Handoff lasting = new Handoff(scene, Mode.READ, 8);
        Handoff brief = new Handoff(scene, Mode.READ, 8).deadline(Role.SOURCE, Duration.ofMillis(20));
        lasting.grant();
        brief.grant();
        brief.end(Role.SOURCE, Reason.TIMED_OUT);
        // Its blocks now hold another prompt's data.
        brief.use();
        brief.end(Role.DESTINATION, Reason.STALE_TICKET);
        lasting.use();
        lasting.succeed();
    }

    private static void fullPool(Scene scene) {
        Handoff handoff = new Handoff(scene, Mode.READ, 8);
        List<Lease> rest = new ArrayList<>();
        for (Blocks blocks : List.of(handoff.from, handoff.to)) {
            rest.add(blocks.pool
                    .lease(blocks.pool.blockCount() - blocks.ids.length)
                    .orElseThrow());
            Violation.EARLY_RELEASE.unless(blocks.pool.lease(1).isEmpty(), "a full pool leased a block");
        }
        handoff.startAndHold();
        handoff.operation(Role.DESTINATION).cancel();
        handoff.end(Role.DESTINATION, Reason.CANCELLED);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        rest.forEach(Lease::close);
    }

    private static void successStays(Scene scene) {
        Handoff handoff = new Handoff(scene, Mode.READ, 8);
        handoff.start();
        handoff.succeed();
        checkThatNothingChanges(handoff);
    }

    private static void failureStays(Scene scene) {
        Handoff handoff = new Handoff(scene, Mode.READ, 8);
        handoff.startAndHold();
        Fault.CANCEL.endBoth(handoff, Role.SOURCE);
        checkThatNothingChanges(handoff);
    }

    /** Neither the rest of the bytes nor a cancel has any effect on an operation that has ended. */
    private static void checkThatNothingChanges(Handoff handoff) {
        handoff.scene.flush(handoff.mode);
        for (Role role : Role.values()) {
            Outcome before = handoff.watch(role).settled().orElseThrow();
            handoff.operation(role).cancel();
            Outcome after = handoff.operation(role).await();
            Violation.CHANGED_VERDICT.unless(before.equals(after), before + " became " + after);
        }
    }

    /** Each writer has its own half of every block, as ranks with their own heads do. */
    private static void severalWriters(Scene scene) {
        int half = Scene.BLOCK_BYTES / 2;
        Blocks to = scene.destination().take(8);
        Grant grant = to.party.bridge.grantWrite(to.party.patient(), to.view());
        List<Blocks> ranks = List.of(
                scene.source().take(Scene.PLANES, half, 8),
                scene.another(Role.SOURCE).take(Scene.PLANES, half, 8));
        for (int rank = 0; rank < 2; rank++) {
            Violation.FALSE_SUCCESS.unless(
                    grant.poll().isEmpty(), "the grant ended with " + rank + " of 2 halves filled");
            Party writer = ranks.get(rank).party;
            Transfer transfer = writer.bridge.open(writer.ticket(grant), writer.patient());
            transfer.copy(ranks.get(rank).view(), transfer.part(0).bytes((long) rank * half, half));
            writer.succeed("half", transfer.finish());
        }
        to.party.succeed("grant", grant);
        for (int rank = 0; rank < 2; rank++) {
            int seed = ranks.get(rank).seed;
            to.checkAll(
                    to.party.engine.matchingRange(to.pool, to.ids, seed, (long) rank * half, 0, half),
                    "for rank " + rank);
        }
    }

    private static void reopening(Scene scene) {
        Party writer = scene.source();
        Blocks abandoned = writer.take(16);
        Blocks good = writer.take(16);
        Blocks to = scene.destination().take(16);
        Grant grant = to.party.bridge.grantWrite(to.party.patient().reusable(), to.view());
        Transfer transfer = writer.bridge.open(writer.ticket(grant), writer.patient());
        Part front = transfer.part(0).blockRange(0, 8);
        to.party.valve.shutAfter(front.totalBytes() / 2);
        Operation cancelled = transfer.copy(abandoned.view().blockRange(0, 8), front);
        scene.eventually("the copy reaches the valve", to.party.valve::holding);
        View goodFront = good.view().blockRange(0, 8);
        writer.expect("copy into a range being filled", transfer.copy(goodFront, front), Reason.CONFLICT);
        cancelled.cancel();
        writer.expect("first copy", cancelled, Reason.CANCELLED);
        scene.wake();
        scene.eventually("the failed range reopens", () -> {
            Operation retry = transfer.copy(goodFront, front);
            return writer.expect("second copy", retry, Reason.NONE, Reason.CONFLICT)
                    .succeeded();
        });
        writer.expect(
                "copy into a filled range", transfer.copy(abandoned.view().blockRange(0, 8), front), Reason.CONFLICT);
        writer.succeed(
                "last copy",
                transfer.copy(good.view().blockRange(8, 16), transfer.part(0).blockRange(8, 16)));
        transfer.finish();
        to.party.succeed("grant", grant);
        to.checkArrivedFrom(good);
    }
}
