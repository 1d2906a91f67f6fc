package io.kvbridge.embed;

import io.kvbridge.Availability;
import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Series;
import io.kvbridge.Slice;
import io.kvbridge.Ticket;
import io.kvbridge.kv.CompletionQueue;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.PromptKey;
import io.kvbridge.kv.Slots;
import io.kvbridge.store.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The JSON that the host gets. Hosts depend on these fields, so later versions only add to them. */
final class Descriptions {
    private Descriptions() {}

    static Object of(Object object) {
        return switch (object) {
            case Pending pending -> ending(pending.value());
            case Bridge bridge ->
                bridge.address().map(address -> Map.of("address", address)).orElse(Map.of());
            case Pool pool ->
                Map.of(
                        "blocks",
                        pool.blockCount(),
                        "planes",
                        pool.planes().stream().map(Descriptions::plane).toList());
            case Slice<?> slice ->
                Map.of(
                        "blocks",
                        slice.blockCount(),
                        "blockBytes",
                        IntStream.range(0, slice.planeCount())
                                .mapToObj(slice::blockBytes)
                                .toList(),
                        "totalBytes",
                        slice.totalBytes());
            case Ticket ticket ->
                Map.of("address", ticket.address(), "writable", ticket.writable(), "parts", ticket.partCount());
            case Gpu gpu -> Map.of("simulated", gpu.simulated(), "identity", gpu.identity());
            case KvCache cache -> Map.of("pools", cache.pools().size());
            case Slots slots -> Map.of("tokens", slots.tokens(), "skippedTokens", slots.skippedTokens());
            case PromptKey key -> Map.of("name", key.name());
            case Keys keys -> Map.of("count", keys.count(), "entryBytes", keys.entryBytes());
            default -> throw new IllegalArgumentException("that kind of handle has no description");
        };
    }

    private static Map<String, ?> ending(@Nullable Object value) {
        if (value instanceof Outcome outcome) {
            return outcome(outcome);
        }
        return value instanceof List<?> notes ? Map.of("notes", notes) : Map.of();
    }

    static Map<String, Object> outcome(Outcome outcome) {
        return Map.of(
                "succeeded", outcome.succeeded(),
                "reason", outcome.reason().name(),
                "detail", outcome.detail(),
                "path", outcome.path(),
                "bytes", outcome.bytes());
    }

    static Map<String, Object> completion(CompletionQueue.Event event) {
        return Map.of(
                "id", event.id(),
                "settled", event.settled(),
                "quarantined", event.quarantined(),
                "outcome", outcome(event.outcome()));
    }

    static Map<String, Object> availability(Availability found) {
        return Map.of(
                "name", found.name(),
                "available", found.available(),
                "reason", found.reason(),
                "simulated", found.simulated());
    }

    static Map<String, Object> series(Series series) {
        List<List<Long>> histogram = new ArrayList<>();
        series.histogram().forEach((bound, count) -> histogram.add(List.of(bound.toNanos(), count)));
        return Map.of(
                "operation", series.operation(),
                "peer", series.peer(),
                "path", series.path(),
                "reason", series.reason().name(),
                "count", series.count(),
                "bytes", series.bytes(),
                "totalNanos", series.totalLatency().toNanos(),
                "histogram", histogram);
    }

    private static Map<String, Long> plane(Plane plane) {
        return Map.of("address", plane.address(), "blockBytes", plane.blockBytes(), "strideBytes", plane.strideBytes());
    }
}
