package io.kvbridge.embed;

import static io.kvbridge.embed.CacheEntries.slots;

import io.kvbridge.kv.Arrival;
import io.kvbridge.kv.ParkedPrompt;
import io.kvbridge.kv.PromptClient;
import io.kvbridge.kv.PromptKey;
import io.kvbridge.kv.PromptServer;
import io.kvbridge.kv.RemotePrompt;
import java.time.Duration;
import java.util.List;

/** Entries for the rendezvous, in which prefill parks a prompt and decode fetches it. */
final class PromptEntries {
    private PromptEntries() {}

    static long keyOfHash(long name, long hash, long length) {
        return Handles.add(PromptKey.of(Arguments.text(name), Arguments.bytes(hash, length)));
    }

    static long keyOfTokens(long name, long tokens, long count) {
        int[] ids = Arguments.ints(tokens, count);
        return Handles.add(name == 0 ? PromptKey.random(ids) : PromptKey.of(Arguments.text(name), ids));
    }

    static long serverStart(long cache, long waitForParkNanos) {
        return Handles.add(PromptServer.start(CacheEntries.cache(cache), Arguments.duration(waitForParkNanos)));
    }

    static long serverPark(long server, long key, long slots, long nanos) {
        return Pending.add(server(server).park(key(key), slots(slots), Arguments.duration(nanos)));
    }

    static long serverParkChunks(long server, long key, long tokens, long nanos) {
        return Pending.add(server(server).park(key(key), CacheEntries.tokens(tokens), Arguments.duration(nanos)));
    }

    static long parkedAdd(long parked, long slots) {
        Handles.get(parked, ParkedPrompt.class).add(slots(slots));
        return 0;
    }

    static long serverParked(long server) {
        return server(server).parked();
    }

    static long serverDrain(long server, long nanos) {
        return server(server).drain(Arguments.duration(nanos)) ? 1 : 0;
    }

    static long clientNew(long cache, long json) {
        Fields fields = Arguments.fields(json, "the client's settings");
        PromptClient client = PromptClient.of(CacheEntries.cache(cache), List.of(fields.texts("allowedHosts")));
        if (fields.has("requirePath")) {
            client = client.requirePath(fields.texts("requirePath"));
        }
        fields.refuseOthers();
        return Handles.add(client);
    }

    static long clientConnect(long client, long engine, long nanos) {
        return Pending.add(client(client).connect(addresses(engine), Arguments.duration(nanos)));
    }

    static long clientPrompt(long client, long engine, long key) {
        return Handles.add(client(client).prompt(addresses(engine), key(key)));
    }

    static long promptFetch(long handle, long slots, long nanos, long keep) {
        RemotePrompt prompt = prompt(handle);
        Duration timeout = Arguments.duration(nanos);
        return Pending.add(
                keep == 0 ? prompt.fetch(slots(slots), timeout) : prompt.fetchAndKeep(slots(slots), timeout));
    }

    static long promptRenew(long prompt) {
        return Pending.add(prompt(prompt).renew());
    }

    static long promptDecline(long prompt) {
        return Pending.add(prompt(prompt).decline());
    }

    static long arrivalLayer(long arrival, long layer) {
        return Pending.add(Handles.get(arrival, Arrival.class).layer(Arguments.toInt(layer, "a layer's number")));
    }

    private static List<String> addresses(long json) {
        Fields fields = Arguments.fields(json, "the engine");
        List<String> addresses = List.of(fields.texts("addresses"));
        fields.refuseOthers();
        return addresses;
    }

    private static PromptKey key(long handle) {
        return Handles.get(handle, PromptKey.class);
    }

    private static PromptServer server(long handle) {
        return Handles.get(handle, PromptServer.class);
    }

    private static PromptClient client(long handle) {
        return Handles.get(handle, PromptClient.class);
    }

    private static RemotePrompt prompt(long handle) {
        return Handles.get(handle, RemotePrompt.class);
    }
}
