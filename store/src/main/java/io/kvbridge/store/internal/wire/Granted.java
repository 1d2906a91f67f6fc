package io.kvbridge.store.internal.wire;

import io.kvbridge.Ticket;
import java.util.List;

/**
 * The answer to a get or a put.
 *
 * @param seats one for each entry
 * @param loading as in {@link Found}
 * @param draining whether the node takes no more puts
 */
public record Granted(List<Ticket> tickets, List<Seat> seats, boolean loading, boolean draining) {
    /** Where an entry lies in one of the grants, or why it lies in none. */
    public record Seat(int ticket, int part, int block) {
        /** For a get, a miss. For a put, there was no room. */
        public static final Seat NONE = new Seat(-1, 0, 0);

        /** The node has the entry, or another writer is filling these bytes of it. */
        public static final Seat NOT_NEEDED = new Seat(-2, 0, 0);
    }

    public byte[] encode() {
        Message out = Message.empty();
        out.add(tickets, ticket -> out.add(ticket.encode()));
        out.add(seats, seat -> out.add(seat.ticket).add(seat.part).add(seat.block));
        return out.add(loading).add(draining).toBytes();
    }

    public static Granted decode(byte[] message, int entries) {
        Granted granted = Message.read(message, in -> {
            List<Ticket> tickets = in.list(() -> Ticket.decode(in.text()));
            List<Seat> seats = in.list(() -> new Seat(
                    in.integer(Seat.NOT_NEEDED.ticket, tickets.size() - 1),
                    in.integer(0, Question.MAX_ENTRIES),
                    in.integer(0, Question.MAX_ENTRIES)));
            return new Granted(tickets, seats, in.flag(), in.flag());
        });
        if (granted.seats.size() != entries) {
            throw new IllegalArgumentException(
                    "the node was asked for " + entries + " entries, and answered for " + granted.seats.size());
        }
        return granted;
    }
}
