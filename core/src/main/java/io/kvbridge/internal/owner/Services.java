package io.kvbridge.internal.owner;

import io.kvbridge.Call;
import io.kvbridge.Service;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The handlers that answer a bridge's requests. Any thread may call, without the lock. */
public final class Services {
    private final Map<String, Entry> byName = new ConcurrentHashMap<>();
    private final @Nullable Function<Call, CompletionStage<byte[]>> textHandler;

    /** {@code onRequest} answers the requests that name no service. */
    public Services(@Nullable Function<String, String> onRequest) {
        textHandler = onRequest == null
                ? null
                : call -> CompletableFuture.completedStage(onRequest
                        .apply(new String(call.message(), StandardCharsets.UTF_8))
                        .getBytes(StandardCharsets.UTF_8));
    }

    public Service add(String name, Function<Call, CompletionStage<byte[]>> handler) {
        Entry entry =
                new Entry(Limits.text(name, Limits.NAME_BYTES, "a service's name"), Objects.requireNonNull(handler));
        if (byName.putIfAbsent(name, entry) != null) {
            throw new IllegalStateException(
                    "this bridge already serves '" + Result.printable(name) + "'; close that service first");
        }
        return entry;
    }

    @Nullable
    Function<Call, CompletionStage<byte[]>> handler(@Nullable String name) {
        if (name == null) {
            return textHandler;
        }
        Entry entry = byName.get(name);
        return entry == null ? null : entry.handler;
    }

    private final class Entry implements Service {
        private final String name;
        private final Function<Call, CompletionStage<byte[]>> handler;

        Entry(String name, Function<Call, CompletionStage<byte[]>> handler) {
            this.name = name;
            this.handler = handler;
        }

        @Override
        public void close() {
            byName.remove(name, this);
        }
    }
}
