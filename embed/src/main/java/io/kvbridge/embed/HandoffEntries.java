package io.kvbridge.embed;

import static io.kvbridge.embed.CacheEntries.slots;

import io.kvbridge.Ticket;
import io.kvbridge.kv.CacheShape;
import io.kvbridge.kv.Handoff;
import java.util.List;
import java.util.Map;

/** Entries for engines that carry shapes and tickets on a channel of their own. */
final class HandoffEntries {
    private HandoffEntries() {}

    static long shapeDecode(long bytes, long length) {
        return Handles.add(CacheShape.decode(Arguments.bytes(bytes, length)));
    }

    static long handoffNew(long prefill, long prefillRanks, long decode, long decodeRanks) {
        return Handles.add(Handoff.between(shapes(prefill, prefillRanks), shapes(decode, decodeRanks)));
    }

    static long handoffSources(long handoff, long decodeRank) {
        return Handles.addJson(handoff(handoff).sources(Arguments.toInt(decodeRank, "a rank")));
    }

    static long handoffDestinations(long handoff, long prefillRank) {
        return Handles.addJson(handoff(handoff).destinations(Arguments.toInt(prefillRank, "a rank")));
    }

    static long handoffGrantRead(long handoff, long slots, long options) {
        return handoff(handoff)
                .grantRead(slots(slots), Arguments.options(options))
                .map(Pending::add)
                .orElse(0L);
    }

    static long handoffGrantWrite(long handoff, long slots, long options) {
        return Pending.add(handoff(handoff).grantWrite(slots(slots), Arguments.options(options)));
    }

    static long handoffRead(long handoff, long tickets, long count, long slots, long options) {
        return Pending.add(handoff(handoff).read(tickets(tickets, count), slots(slots), Arguments.options(options)));
    }

    static long handoffWrite(long handoff, long tickets, long count, long slots, long options) {
        return Pending.add(handoff(handoff).write(tickets(tickets, count), slots(slots), Arguments.options(options)));
    }

    private static List<CacheShape> shapes(long address, long count) {
        return Arguments.objects(address, count, CacheShape.class);
    }

    private static Map<Integer, Ticket> tickets(long pairs, long count) {
        return Arguments.numbered(pairs, count, ticket -> Handles.get(ticket, Ticket.class));
    }

    private static Handoff handoff(long handle) {
        return Handles.get(handle, Handoff.class);
    }
}
