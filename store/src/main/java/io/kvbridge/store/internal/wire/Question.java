package io.kvbridge.store.internal.wire;

import io.kvbridge.store.Member;
import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.Key;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a client asks of a node. {@code patience} is how long the node may wait for a tier before it answers.
 */
public sealed interface Question {
    String SERVICE = "kvbridge-store";
    int VERSION = 1;
    int MAX_ENTRIES = 4096;
    Duration MAX_DURATION = Duration.ofDays(1);

    /** Which entries the node has, without holding them. The answer is {@link Found}. */
    record Peek(List<Entry> entries, Duration patience) implements Question {}

    /**
     * Holds the entries that the node has or can read. The answer is {@link Found}.
     *
     * @param shared whether to look in tiers that all nodes share
     * @param hold chosen at random by the client, so that it can let go even if the answer is lost
     */
    record Lookup(List<Entry> entries, Duration patience, boolean shared, long hold, Duration holdFor)
            implements Question {}

    /** Lets go of all but the first {@code keep} entries of a look-up. The answer is empty. */
    record Release(long hold, int keep) implements Question {}

    /** Asks for a read grant. The answer is {@link Granted}. */
    record Get(List<Entry> entries, Duration patience, boolean shared, Duration timeout) implements Question {}

    /**
     * Asks for write grants. The answer is {@link Granted}.
     *
     * @param parent the nearest earlier entry of the prompt that lies on this node
     */
    record Put(
            List<Entry> entries,
            Duration patience,
            @Nullable Key parent,
            Writer writer,
            Duration timeout) implements Question {}

    /**
     * Who makes a put.
     *
     * @param division the same for ranks that fill an entry together
     * @param movedUses {@link #ENGINE}; or, from a draining node, how often its entries were used. Those follow no
     *     prompt's order
     */
    record Writer(long division, int rank, int movedUses) {
        public static final int ENGINE = -1;
        public static final Writer WHOLE = new Writer(0, 0, ENGINE);
    }

    /** Deletes entries from every tier. The answer is empty. */
    record Remove(List<Entry> entries) implements Question {}

    /** Makes entries the first to be evicted. The answer is empty. */
    record Demote(List<Entry> entries) implements Question {}

    /** The answer is empty. */
    record Ping() implements Question {}

    /** The answer is {@link Figures}. */
    record Status() implements Question {}

    /** The answer is {@link Figures}, once every entry has moved. */
    record Drain(List<Member> members, Duration timeout) implements Question {}

    default byte[] encode() {
        Message out = Message.empty().add(VERSION);
        return (switch (this) {
                    case Peek peek -> out.add(1).addEntries(peek.entries).add(peek.patience);
                    case Lookup lookup ->
                        out.add(2)
                                .addEntries(lookup.entries)
                                .add(lookup.patience)
                                .add(lookup.shared)
                                .addLong(lookup.hold)
                                .add(lookup.holdFor);
                    case Release release -> out.add(3).addLong(release.hold).add(release.keep);
                    case Get get ->
                        out.add(4)
                                .addEntries(get.entries)
                                .add(get.patience)
                                .add(get.shared)
                                .add(get.timeout);
                    case Put put ->
                        out.add(5)
                                .addEntries(put.entries)
                                .add(put.patience)
                                .add(put.parent == null ? List.<Key>of() : List.of(put.parent), out::add)
                                .addLong(put.writer.division)
                                .add(put.writer.rank)
                                .add(put.writer.movedUses)
                                .add(put.timeout);
                    case Remove remove -> out.add(6).addEntries(remove.entries);
                    case Demote demote -> out.add(7).addEntries(demote.entries);
                    case Ping _ -> out.add(8);
                    case Status _ -> out.add(9);
                    case Drain drain ->
                        out.add(10)
                                .add(
                                        drain.members,
                                        member -> out.add(member.address())
                                                .addLong(Double.doubleToLongBits(member.weight())))
                                .add(drain.timeout);
                })
                .toBytes();
    }

    /**
     * Throws {@link IllegalArgumentException} with the cause, if the message is not a question of this version.
     */
    static Question decode(byte[] message) {
        return Message.read(message, Question::read);
    }

    private static Question read(Message in) {
        int version = in.integer(0, Integer.MAX_VALUE);
        if (version != VERSION) {
            throw new IllegalArgumentException("the client speaks version " + version
                    + " of the store's protocol, and this node version " + VERSION + "; upgrade the node");
        }
        int kind = in.integer(0, Integer.MAX_VALUE);
        return switch (kind) {
            case 1 -> new Peek(in.entries(), in.duration());
            case 2 -> new Lookup(in.entries(), in.duration(), in.flag(), in.number(), in.duration());
            case 3 -> new Release(in.number(), in.integer(0, MAX_ENTRIES));
            case 4 -> new Get(in.entries(), in.duration(), in.flag(), in.duration());
            case 5 ->
                new Put(
                        in.entries(),
                        in.duration(),
                        in.list(in::key).stream().findFirst().orElse(null),
                        new Writer(in.number(), in.integer(0, 1 << 20), in.integer(Writer.ENGINE, Integer.MAX_VALUE)),
                        in.duration());
            case 6 -> new Remove(in.entries());
            case 7 -> new Demote(in.entries());
            case 8 -> new Ping();
            case 9 -> new Status();
            case 10 ->
                new Drain(in.list(() -> Member.of(in.text(), Double.longBitsToDouble(in.number()))), in.duration());
            default -> throw new IllegalArgumentException("this node does not know question " + kind + "; upgrade it");
        };
    }
}
