package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Binary requests to named services, carried by the bridge's text requests. */
final class Messages {
    private static final Map<String, Function<byte[], CompletionStage<byte[]>>> SERVICES = new ConcurrentHashMap<>();

    private Messages() {}

    static Settings install(Settings settings) {
        return settings.onRequest(text -> {
            int space = text.indexOf(' ');
            var service = SERVICES.get(text.substring(0, space));
            if (service == null) {
                throw new IllegalArgumentException("there is no service " + text.substring(0, space));
            }
            byte[] message = Base64.getDecoder().decode(text.substring(space + 1));
            return Base64.getEncoder()
                    .encodeToString(service.apply(message).toCompletableFuture().join());
        });
    }

    /** Returns what stops the service. */
    static Runnable serve(Bridge bridge, String service, Function<byte[], CompletionStage<byte[]>> handler) {
        String name = name(bridge.address().orElseThrow(), service);
        SERVICES.put(name, handler);
        return () -> SERVICES.remove(name, handler);
    }

    static Request request(Bridge bridge, String address, String service, byte[] message, Options options) {
        return bridge.request(
                address, name(address, service) + " " + Base64.getEncoder().encodeToString(message), options);
    }

    static byte[] reply(Request request) {
        return Base64.getDecoder().decode(request.reply().orElseThrow());
    }

    private static String name(String address, String service) {
        return service + address.substring(address.lastIndexOf(':'));
    }
}
