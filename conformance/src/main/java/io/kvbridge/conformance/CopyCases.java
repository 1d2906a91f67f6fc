package io.kvbridge.conformance;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.conformance.worker.WorkerApi;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What a success means, and what is refused before a byte moves. */
final class CopyCases {
    private CopyCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            cases.add(new Case(mode + ".every-byte-arrives-and-no-other", run -> everyByte(run, mode)));
            cases.add(new Case(mode + ".small-and-odd-sizes-arrive", run -> oddSizes(run, mode)));
            cases.add(new Case(mode + ".empty-views-are-fine", run -> emptyViews(run, mode)));
            cases.add(new Case(mode + ".note-comes-after-every-byte", run -> noteComesLast(run, mode)));
            cases.add(new Case(mode + ".gates-hold-bytes-until-they-open", run -> gates(run, mode)));
            cases.add(new Case(mode + ".failed-gate-fails-both-sides", run -> failedGate(run, mode)));
        }
        cases.add(new Case("read.head-slices-arrive-by-byte", CopyCases::headSlices));
        cases.add(new Case("read.other-shapes-and-layouts-are-refused", CopyCases::otherShapes));
        cases.add(new Case("read.required-path-never-falls-back", CopyCases::requiredPath));
        cases.add(new Case("read.cost-follows-planes-plus-blocks", CopyCases::manySlices));
        return cases;
    }

    private static void everyByte(CaseRun run, Mode mode) {
        Handoff handoff = new Handoff(run, mode);
        Blocks to = handoff.to;
        Set<Integer> leased = Arrays.stream(to.ids).boxed().collect(Collectors.toSet());
        int[] others = IntStream.range(0, to.pool.blockCount())
                .filter(id -> !leased.contains(id))
                .toArray();
        int guard = run.seed();
        to.endpoint.api.fill(to.pool, others, guard);
        handoff.start();
        handoff.succeed();
        Outcome outcome = handoff.end(Role.DESTINATION, Reason.NONE);
        Violation.WRONG_OUTCOME.unless(outcome.bytes() == run.bytes(), "the byte count is wrong in " + outcome);
        Violation.LATE_WRITE.unless(
                to.endpoint.api.matching(to.pool, others, guard) == others.length * CaseRun.PLANES,
                "blocks outside the lease changed");
    }

    private static void oddSizes(CaseRun run, Mode mode) {
        int[][] shapes = {{1, 1, 1}, {1, 4096, 1}, {3, 1001, 7}, {2, 64, 40}, {1, 200_003, 3}};
        for (int[] shape : shapes) {
            Handoff handoff = new Handoff(
                    mode,
                    run.source().take(shape[0], shape[1], shape[2]),
                    run.destination().take(shape[0], shape[1], shape[2]));
            handoff.start();
            handoff.end(Role.DESTINATION, Reason.NONE);
            handoff.end(Role.SOURCE, Reason.NONE);
        }
    }

    /** Grants and uses views as they are, and returns the source's operation and the destination's. */
    static List<Operation> exchange(CaseRun run, Mode mode, View[] from, View[] to, String note) {
        Endpoint source = run.source();
        Endpoint destination = run.destination();
        if (mode == Mode.READ) {
            Grant grant = source.bridge.grantRead(source.noDeadline(), from);
            return List.of(
                    grant,
                    destination.bridge.read(
                            destination.ticket(grant), destination.noDeadline().note(note), to));
        }
        Grant grant = destination.bridge.grantWrite(destination.noDeadline(), to);
        return List.of(
                source.bridge.write(source.ticket(grant), source.noDeadline().note(note), from), grant);
    }

    private static void emptyViews(CaseRun run, Mode mode) {
        Blocks from = run.source().take(2);
        Blocks to = run.destination().take(2);
        Function<Blocks, View[]> views = blocks -> new View[] {
            blocks.view().blockRange(0, 0),
            blocks.view(),
            blocks.view().planes(),
            blocks.view().bytes(0, 0)
        };
        List<Operation> ends = exchange(run, mode, views.apply(from), views.apply(to), "");
        run.destination().succeed("handoff with empty parts", ends.getLast());
        run.source().succeed("handoff with empty parts", ends.getFirst());
        to.checkArrivedFrom(from);
    }

    private static void noteComesLast(CaseRun run, Mode mode) {
        Blocks from = run.source().take(8);
        Blocks to = run.destination().take(8);
        to.endpoint.valve.shutAfter(to.view().totalBytes() / 2);
        List<Operation> ends = exchange(run, mode, new View[] {from.view()}, new View[] {to.view()}, "first token: 42");
        Blocks owned = mode == Mode.READ ? from : to;
        Grant grant = (Grant) (mode == Mode.READ ? ends.getFirst() : ends.getLast());
        WorkerApi.Notes notes = owned.endpoint.api.notes(grant, owned.pool, owned.ids, from.seed);
        run.eventually("the copy reaches the valve", to.endpoint.valve::holding);
        Violation.FALSE_SUCCESS.unless(
                notes.texts().isEmpty()
                        && ends.stream().allMatch(end -> end.poll().isEmpty()),
                "a note or an outcome came with half of the bytes still to arrive");
        run.resumeAll();
        List<String> texts = run.await("the note arrives", notes::texts);
        Violation.WRONG_OUTCOME.unless(texts.equals(List.of("first token: 42")), "the notes are " + texts);
        owned.checkAll(notes.matchedOnArrival(), "when the note arrived");
        to.checkArrivedFrom(from);
    }

    private static void gates(CaseRun run, Mode mode) {
        for (Role gated : Role.values()) {
            Handoff handoff = new Handoff(run, mode, 8);
            WorkerApi.Latch latch = handoff.gate(gated);
            handoff.start();
            run.eventually("the part with no gate arrives", () -> handoff.to.arrivedFrom(handoff.from) >= 8);
            // A copy that waits holds no window or pipe, so another passes it.
            run.verifyPath(mode);
            Violation.WRONG_OUTCOME.unless(
                    handoff.to.arrivedFrom(handoff.from) == 8, "bytes passed the " + gated + "'s shut gate");
            latch.open();
            handoff.succeed();
        }
    }

    private static void failedGate(CaseRun run, Mode mode) {
        Handoff handoff = new Handoff(run, mode, 8);
        WorkerApi.Latch latch = handoff.gate(Role.SOURCE);
        handoff.start();
        run.eventually("the part with no gate arrives", () -> handoff.to.arrivedFrom(handoff.from) >= 8);
        latch.fail();
        handoff.end(Role.SOURCE, Reason.GATE_FAILED);
        handoff.end(Role.DESTINATION, Reason.GATE_FAILED);
    }

    /** Blocks hold four heads for each token. Each of four readers takes one head of every token. */
    private static void headSlices(CaseRun run) {
        int tokens = 4;
        int heads = 4;
        int headBytes = 256;
        Endpoint destination = run.destination();
        Blocks from = run.source().take(2, tokens * heads * headBytes, 8);
        Grant grant = run.source().bridge.grantRead(run.source().noDeadline(), from.view());
        Transfer transfer = destination.bridge.open(destination.ticket(grant), destination.noDeadline());
        List<Blocks> ranks = new ArrayList<>();
        for (long head = 0; head < heads; head++) {
            ranks.add(destination.take(2, tokens * headBytes, 8));
            Part slice = transfer.part(0).bytes(head * headBytes, headBytes, (long) heads * headBytes, tokens);
            transfer.copy(slice, ranks.getLast().view());
        }
        destination.succeed("transfer", transfer.finish());
        for (int head = 0; head < heads; head++) {
            Blocks rank = ranks.get(head);
            for (long token = 0; token < tokens; token++) {
                long sourceOffset = (token * heads + head) * headBytes;
                rank.checkAll(
                        destination.api.matchingRange(
                                rank.pool, rank.ids, from.seed, token * headBytes, sourceOffset, headBytes),
                        "for head " + head + " of token " + token);
            }
        }
    }

    private static void otherShapes(CaseRun run) {
        Endpoint source = run.source();
        Endpoint destination = run.destination();
        Blocks from = source.take(4);
        Blocks to = destination.take(4);
        Grant grant = source.bridge.grantRead(source.noDeadline().layout("tp4").reusable(), from.view());
        Ticket ticket = destination.ticket(grant);
        View all = to.view();
        for (View other : List.of(all.blockRange(0, 3), all.planes(0), all.bytes(0, CaseRun.BLOCK_BYTES / 4))) {
            run.refused(
                    "a read into another shape",
                    IllegalArgumentException.class,
                    () -> destination.bridge.read(ticket, other));
        }
        Operation read =
                destination.bridge.read(ticket, destination.noDeadline().layout("tp1"), all);
        destination.expect("read with another layout", read, Reason.LAYOUT_MISMATCH);
        Violation.NOT_REFUSED.unless(to.arrivedFrom(from) == 0, "bytes moved although the layouts differ");
        grant.cancel();
    }

    private static void requiredPath(CaseRun run) {
        Endpoint destination = run.destination();
        Blocks from = run.source().take(4);
        Blocks to = destination.take(4);
        Grant grant = run.source().bridge.grantRead(run.source().noDeadline().reusable(), from.view());
        String other = run.subject.path.equals("tcp") ? "rdma" : "tcp";
        Ticket ticket = destination.ticket(grant);
        destination.expect(
                "read on " + other,
                destination.bridge.read(ticket, destination.noDeadline().requirePath(other), to.view()),
                Reason.NO_PATH);
        Violation.NOT_REFUSED.unless(to.arrivedFrom(from) == 0, "bytes moved on a path that was ruled out");
        destination.succeed(
                "read on " + run.subject.path,
                destination.bridge.read(ticket, destination.noDeadline().requirePath(run.subject.path), to.view()));
        to.checkArrivedFrom(from);
        grant.cancel();
    }

    /**
     * The same blocks and bytes in 2 planes and in 128: the second has 64 times the slices, and may cost little more. The
     * bytes are equal because TLS allocates for each record.
     */
    private static void manySlices(CaseRun run) {
        int blocks = Math.min(run.blocks(), 128) * 8;
        long few = leastHeapCost(run, 2, blocks);
        long many = leastHeapCost(run, 128, blocks);
        long slices = 128L * blocks;
        run.note("heap allocated for " + 2 * blocks + " slices: " + few + " B; for " + slices + ": " + many + " B");
        // One object for each slice would take at least 16 bytes on either side.
        Violation.LEAK.unless(many - few < slices * 16, "the heap cost grows with planes times blocks: " + run.notes());
    }

    /** The least of five runs, because connecting, class loading and other threads add to some runs' allocations. */
    private static long leastHeapCost(CaseRun run, int planes, int blocks) {
        return IntStream.range(0, 5)
                .mapToLong(_ -> heapCost(run, planes, blocks))
                .min()
                .orElseThrow();
    }

    private static long heapCost(CaseRun run, int planes, int blocks) {
        Endpoint source = run.source();
        Endpoint destination = run.destination();
        int blockBytes = 8192 / planes;
        Pool from = source.handle.allocate(planes, blockBytes, 2 * blocks);
        Pool to = destination.handle.allocate(planes, blockBytes, 2 * blocks);
        int[] ids = IntStream.range(0, blocks).map(block -> 2 * block).toArray();
        int[] sample = {ids[0], ids[blocks - 1]};
        int seed = run.seed();
        source.api.fill(from, sample, seed);
        long cost;
        try (Lease prompt = from.claim(ids);
                Lease slots = to.claim(ids)) {
            long before = source.api.allocatedBytes() + destination.api.allocatedBytes();
            List<Operation> ends = exchange(run, Mode.READ, new View[] {prompt.view()}, new View[] {slots.view()}, "");
            // Polling from here would allocate in the workers, by how long the copy takes.
            run.expect("the read", ends.getLast().await(), Reason.NONE);
            cost = source.api.allocatedBytes() + destination.api.allocatedBytes() - before;
        }
        Violation.FALSE_SUCCESS.unless(
                destination.api.matching(to, sample, seed) == 2 * planes, "the first or the last block is wrong");
        return cost;
    }
}
