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
import io.kvbridge.conformance.worker.WorkerApi;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Blocks and grants that several operations have a claim on. */
final class SharingCases {
    private SharingCases() {}

    static List<Case> all() {
        return List.of(
                new Case("read.kv-and-auxiliary-record-stay-held-together", run -> auxiliary(run, Mode.READ)),
                new Case("push.kv-and-auxiliary-record-stay-held-together", run -> auxiliary(run, Mode.PUSH)),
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

    private static void auxiliary(CaseRun run, Mode mode) {
        Blocks kv = run.source().take(8);
        Blocks record = run.source().take(1, 64, 1);
        Blocks kvSlots = run.destination().take(8);
        Blocks recordSlot = run.destination().take(1, 64, 1);
        WorkerApi.Latch sampled = run.source().api.latch();
        View[] from = {kv.view(), sampled.guard(record.view())};
        List<Operation> ends = CopyCases.exchange(run, mode, from, new View[] {kvSlots.view(), recordSlot.view()}, "");
        kv.closeAndReuse(kv);
        record.closeAndReuse(record);
        kvSlots.closeAndReuse(kv);
        recordSlot.closeAndReuse(record);
        Blocks owned = mode == Mode.READ ? kv : kvSlots;
        // The holder's KV blocks have only their own copy to wait for, and may come back first.
        run.eventually("the KV arrives", () -> kvSlots.arrivedFrom(kv) == kvSlots.slices() || kvSlots.released());
        run.verifyPath(mode);
        for (Blocks held : List.of(owned, record, recordSlot)) {
            held.checkHeld("the auxiliary record has not settled");
        }
        Violation.FALSE_SUCCESS.unless(ends.getLast().poll().isEmpty(), "it ended without the auxiliary record");
        sampled.open();
        run.destination().succeed("handoff", ends.getLast());
        kvSlots.checkAll(kvSlots.awaitReleased().matchedAtRelease(), "for the KV");
        recordSlot.checkAll(recordSlot.awaitReleased().matchedAtRelease(), "for the auxiliary record");
    }

    private static Operation read(Blocks to, Grant grant) {
        return to.endpoint.bridge.read(to.endpoint.ticket(grant), to.endpoint.noDeadline(), to.view());
    }

    /** Starts a read that stops halfway. */
    private static Operation readHalf(Blocks to, Grant grant) {
        to.endpoint.valve.shutAfter(to.view().totalBytes() / 2);
        Operation read = read(to, grant);
        to.endpoint.run.eventually("the read reaches the valve", to.endpoint.valve::holding);
        return read;
    }

    private static void severalReaders(CaseRun run) {
        Blocks from = run.source().take(8);
        Blocks slow = run.destination().take(8);
        Blocks quick = run.another(Role.DESTINATION).take(8);
        Grant grant = run.source().bridge.grantRead(run.source().noDeadline().readers(2), from.view());
        from.closeAndReuse(from);
        Operation slowRead = readHalf(slow, grant);
        quick.endpoint.succeed("first read", read(quick, grant));
        quick.checkArrivedFrom(from);
        from.checkHeld("one of its two readers is in mid-copy");
        run.resumeAll();
        slow.endpoint.succeed("second read", slowRead);
        slow.checkArrivedFrom(from);
        run.source().succeed("grant", grant);
        quick.endpoint.expect("third read", read(quick, grant), Reason.STALE_TICKET);
    }

    private static void sharedPrefix(CaseRun run) {
        Endpoint source = run.source();
        Blocks from = source.take(8);
        Blocks to = run.destination().take(8);
        Grant staying = source.bridge.grantRead(source.noDeadline(), from.view());
        Operation read = readHalf(to, staying);
        int[] prefix = Arrays.copyOf(from.ids, 4);
        try (Lease other = from.pool.claim(prefix)) {
            Grant leaving = source.bridge.grantRead(source.noDeadline(), other.view());
            leaving.cancel();
            source.expect("other request's grant", leaving, Reason.CANCELLED);
            run.refused(
                    "writing to a prefix that is being read",
                    ConflictException.class,
                    () -> other.writing(other.view()));
        }
        from.closeAndReuse(from);
        from.checkHeld("another request still reads them");
        Violation.EARLY_RELEASE.unless(
                from.pool.lease(from.pool.blockCount() - 7).isEmpty(), "held blocks were leased");
        run.resumeAll();
        to.endpoint.succeed("read", read);
        to.checkArrivedFrom(from);
    }

    private static void twoWriters(CaseRun run) {
        Endpoint destination = run.destination();
        Blocks first = run.source().take(8);
        Blocks second = run.source().take(8);
        Blocks slot = destination.take(8);
        WorkerApi.Latch latch = run.source().api.latch();
        Bridge source = run.source().bridge;
        Grant gated = source.grantRead(run.source().noDeadline(), latch.guard(first.view()));
        Grant rival = source.grantRead(run.source().noDeadline(), second.view());
        Operation read = read(slot, gated);
        run.refused("a second read into the same slot", ConflictException.class, () -> read(slot, rival));
        try (Lease alias = slot.pool.claim(slot.ids[3])) {
            View oneByte = alias.view().planes(1).bytes(100, 1);
            Options options = destination.noDeadline();
            run.refused(
                    "a write grant of the slot",
                    ConflictException.class,
                    () -> destination.bridge.grantWrite(options, oneByte));
            run.refused(
                    "a read grant of the slot",
                    ConflictException.class,
                    () -> destination.bridge.grantRead(options, oneByte));
            run.refused("the engine's write to the slot", ConflictException.class, () -> alias.writing(oneByte));
        }
        slot.closeAndReuse(first);
        run.refused("a claim of a closed lease's slot", ConflictException.class, () -> slot.pool.claim(slot.ids[0]));
        latch.open();
        destination.succeed("first read", read);
        slot.checkAll(slot.awaitReleased().matchedAtRelease(), "after the first writer's success");
        rival.cancel();
    }

    private static void independentExpiry(CaseRun run) {
        Handoff lasting = new Handoff(run, Mode.READ, 8);
        Handoff brief = new Handoff(run, Mode.READ, 8).deadline(Role.SOURCE, Duration.ofMillis(20));
        lasting.grant();
        brief.grant();
        brief.end(Role.SOURCE, Reason.TIMED_OUT);
        // Its blocks now hold another prompt's data.
        brief.use();
        brief.end(Role.DESTINATION, Reason.STALE_TICKET);
        lasting.use();
        lasting.succeed();
    }

    private static void fullPool(CaseRun run) {
        Handoff handoff = new Handoff(run, Mode.READ, 8);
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

    private static void successStays(CaseRun run) {
        Handoff handoff = new Handoff(run, Mode.READ, 8);
        handoff.start();
        handoff.succeed();
        checkThatNothingChanges(handoff);
    }

    private static void failureStays(CaseRun run) {
        Handoff handoff = new Handoff(run, Mode.READ, 8);
        handoff.startAndHold();
        Abort.CANCEL.endBoth(handoff, Role.SOURCE);
        checkThatNothingChanges(handoff);
    }

    /** Neither the rest of the bytes nor a cancel has any effect on an operation that has ended. */
    private static void checkThatNothingChanges(Handoff handoff) {
        handoff.run.verifyPath(handoff.mode);
        for (Role role : Role.values()) {
            Outcome before = handoff.watch(role).settled().orElseThrow();
            handoff.operation(role).cancel();
            Outcome after = handoff.operation(role).await();
            Violation.CHANGED_VERDICT.unless(before.equals(after), before + " became " + after);
        }
    }

    /** Each writer has its own half of every block, as ranks with their own heads do. */
    private static void severalWriters(CaseRun run) {
        int half = CaseRun.BLOCK_BYTES / 2;
        Blocks to = run.destination().take(8);
        Grant grant = to.endpoint.bridge.grantWrite(to.endpoint.noDeadline(), to.view());
        List<Blocks> ranks = List.of(
                run.source().take(CaseRun.PLANES, half, 8),
                run.another(Role.SOURCE).take(CaseRun.PLANES, half, 8));
        for (int rank = 0; rank < 2; rank++) {
            Violation.FALSE_SUCCESS.unless(
                    grant.poll().isEmpty(), "the grant ended with " + rank + " of 2 halves filled");
            Endpoint writer = ranks.get(rank).endpoint;
            Transfer transfer = writer.bridge.open(writer.ticket(grant), writer.noDeadline());
            transfer.copy(ranks.get(rank).view(), transfer.part(0).bytes((long) rank * half, half));
            writer.succeed("half", transfer.finish());
        }
        to.endpoint.succeed("grant", grant);
        for (int rank = 0; rank < 2; rank++) {
            int seed = ranks.get(rank).seed;
            to.checkAll(
                    to.endpoint.api.matchingRange(to.pool, to.ids, seed, (long) rank * half, 0, half),
                    "for rank " + rank);
        }
    }

    private static void reopening(CaseRun run) {
        Endpoint writer = run.source();
        Blocks abandoned = writer.take(16);
        Blocks good = writer.take(16);
        Blocks to = run.destination().take(16);
        Grant grant = to.endpoint.bridge.grantWrite(to.endpoint.noDeadline().reusable(), to.view());
        Transfer transfer = writer.bridge.open(writer.ticket(grant), writer.noDeadline());
        Part front = transfer.part(0).blockRange(0, 8);
        to.endpoint.valve.shutAfter(front.totalBytes() / 2);
        Operation cancelled = transfer.copy(abandoned.view().blockRange(0, 8), front);
        run.eventually("the copy reaches the valve", to.endpoint.valve::holding);
        View goodFront = good.view().blockRange(0, 8);
        writer.expect("copy into a range being filled", transfer.copy(goodFront, front), Reason.CONFLICT);
        cancelled.cancel();
        writer.expect("first copy", cancelled, Reason.CANCELLED);
        run.resumeAll();
        run.eventually("the failed range reopens", () -> {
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
        to.endpoint.succeed("grant", grant);
        to.checkArrivedFrom(good);
    }
}
