package io.kvbridge.embed;

import static io.kvbridge.embed.Arguments.duration;
import static io.kvbridge.embed.KeyEntries.keys;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.View;
import io.kvbridge.kv.Slots;
import io.kvbridge.store.Batch;
import io.kvbridge.store.Members;
import io.kvbridge.store.NodeStatus;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.StoreClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Entries for a client of the store. */
final class StoreEntries {
    private static final Duration DEFAULT_ANSWER_TIMEOUT = Duration.ofSeconds(2);

    private StoreEntries() {}

    /** A client, and the members that were opened for it alone. */
    private record Store(StoreClient client, Members members) implements AutoCloseable {
        @Override
        public void close() {
            try (members) {
                client.close();
            }
        }
    }

    static long storeOpen(long handle, long json) {
        Bridge bridge = BridgeEntries.bridge(handle);
        Fields fields = Arguments.fields(json, "the store's settings");
        Duration answerTimeout = fields.has("answerTimeoutNanos")
                ? duration(fields.whole("answerTimeoutNanos"))
                : DEFAULT_ANSWER_TIMEOUT;
        Options copies = fields.has("requirePath")
                ? Options.defaults().requirePath(fields.texts("requirePath"))
                : Options.defaults();
        Members members = members(fields);
        try {
            fields.refuseOthers();
            return Handles.add(new Store(StoreClient.of(bridge, members, answerTimeout, copies), members));
        } catch (RuntimeException | Error e) {
            members.close();
            throw e;
        }
    }

    private static Members members(Fields fields) {
        if (Stream.of("nodes", "dns").filter(fields::has).count() != 1) {
            throw new IllegalArgumentException("name the store's nodes by exactly one of nodes and dns");
        }
        if (fields.has("dns")) {
            String address = fields.text("dns");
            int colon = address.lastIndexOf(':');
            if (colon < 0 || !address.substring(colon + 1).matches("[0-9]{1,5}")) {
                throw new IllegalArgumentException("dns must be NAME:PORT");
            }
            return Members.dns(address.substring(0, colon), Integer.parseInt(address.substring(colon + 1)));
        }
        return Members.of(fields.texts("nodes"));
    }

    static long storePeek(long store, long keys, long nanos) {
        return Pending.add(client(store).peek(keys(keys), duration(nanos)));
    }

    static long storePeekEach(long store, long keys, long nanos) {
        return Pending.add(client(store).peekEach(keys(keys), duration(nanos)));
    }

    static long storeLookup(long store, long keys, long nanos, long holdNanos) {
        return Pending.add(client(store).lookup(keys(keys), duration(nanos), duration(holdNanos)));
    }

    static long storeGet(long store, long keys, long to, long nanos) {
        return Pending.add(
                Handles.get(to, Object.class) instanceof Slots slots
                        ? client(store).get(keys(keys), slots, duration(nanos))
                        : client(store).get(keys(keys), Handles.get(to, View.class), duration(nanos)));
    }

    static long storePut(long store, long keys, long from, long nanos) {
        return Pending.add(
                Handles.get(from, Object.class) instanceof Slots slots
                        ? client(store).put(keys(keys), slots, duration(nanos))
                        : client(store).put(keys(keys), Handles.get(from, View.class), duration(nanos)));
    }

    static long storeRemove(long store, long keys, long nanos) {
        return Pending.add(client(store).remove(keys(keys), duration(nanos)));
    }

    static long storeWillNotReturn(long store, long keys, long nanos) {
        return Pending.add(client(store).willNotReturn(keys(keys), duration(nanos)));
    }

    static long storeStatus(long store, long address, long nanos) {
        return Pending.add(client(store).status(Arguments.text(address), duration(nanos)));
    }

    static long storeDrain(long store, long address, long nanos) {
        return Pending.add(client(store).drain(Arguments.text(address), duration(nanos)));
    }

    static long prefixFound(long handle) {
        Prefix prefix = Handles.get(handle, Prefix.class);
        int length = prefix.length();
        List<String> tiers = IntStream.range(0, length).mapToObj(prefix::tier).toList();
        return Handles.addJson(Map.of("length", length, "tokens", length == 0 ? 0 : prefix.tokens(), "tiers", tiers));
    }

    static long batchDone(long handle, long flags, long count) {
        Batch batch = Handles.get(handle, Batch.class);
        byte[] done = Arguments.bytes(flags, count);
        for (int position = 0; position < done.length; position++) {
            done[position] = (byte) (batch.done(position) ? 1 : 0);
        }
        Arguments.array(flags, count, 1).asByteBuffer().put(done);
        return batch.leading();
    }

    static long statusFigures(long status) {
        return Handles.addJson(Handles.get(status, NodeStatus.class).figures());
    }

    private static StoreClient client(long handle) {
        return Handles.get(handle, Store.class).client();
    }
}
