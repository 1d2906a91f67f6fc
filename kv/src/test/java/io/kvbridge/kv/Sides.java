package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Ticket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A prefill engine, a decode engine, and one request between them. */
record Sides(Engine prefill, Engine decode) implements AutoCloseable {
    /** The operations of a request, by rank. */
    record Request(Map<Integer, Operation> sending, List<Operation> receiving) {
        Outcome await() {
            return Handoff.all(receiving).await();
        }
    }

    Handoff handoff(Engine side) {
        return Handoff.between(side.layout, prefill.parallelism, decode.parallelism);
    }

    Map<Integer, Grant> grantRead(List<Slots> prompt) {
        Map<Integer, Grant> grants = new HashMap<>();
        Handoff handoff = handoff(prefill);
        for (Slots slots : prompt) {
            handoff.grantRead(slots, Engine.PATIENT)
                    .ifPresent(grant -> grants.put(slots.shard().rank(), grant));
        }
        return grants;
    }

    Arrival read(Map<Integer, Grant> grants, Slots slots) {
        return handoff(decode).read(tickets(grants), slots, Engine.PATIENT);
    }

    Request start(boolean push, List<Slots> prompt, List<Slots> slots) {
        if (!push) {
            Map<Integer, Grant> grants = grantRead(prompt);
            return new Request(
                    Map.copyOf(grants),
                    slots.stream().<Operation>map(rank -> read(grants, rank)).toList());
        }
        Map<Integer, Grant> grants = new TreeMap<>();
        slots.forEach(rank -> grants.put(rank.shard().rank(), handoff(decode).grantWrite(rank, Engine.PATIENT)));
        Map<Integer, Operation> writes = new HashMap<>();
        prompt.forEach(
                rank -> writes.put(rank.shard().rank(), handoff(prefill).write(tickets(grants), rank, Engine.PATIENT)));
        return new Request(writes, List.copyOf(grants.values()));
    }

    private static Map<Integer, Ticket> tickets(Map<Integer, Grant> grants) {
        Map<Integer, Ticket> tickets = new HashMap<>();
        grants.forEach(
                (rank, grant) -> tickets.put(rank, Ticket.decode(grant.ticket().encode())));
        return tickets;
    }

    static void assertSucceeds(Operation operation) {
        Outcome outcome = operation.await();
        assertTrue(outcome.succeeded(), () -> outcome.reason() + ": " + outcome.detail());
    }

    /** Closes the slots, and checks that every block comes back. */
    void release(List<Slots> prompt, List<Slots> slots) {
        List<Slots> all = Stream.concat(prompt.stream(), slots.stream()).toList();
        all.forEach(Slots::close);
        all.forEach(rank -> rank.released().toCompletableFuture().join());
        assertEquals(0, prefill.heldBlocks() + decode.heldBlocks());
    }

    @Override
    public void close() {
        try (prefill) {
            decode.close();
        }
    }
}
