package io.kvbridge.conformance;

import io.kvbridge.ConflictException;
import io.kvbridge.QuarantinedException;
import io.kvbridge.UnavailableException;
import io.kvbridge.conformance.worker.Engine;
import io.kvbridge.conformance.worker.Values;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A worker process as the suite sees it: proxies of its objects, and its state. */
public final class Worker {
    final Engine engine;
    final Link link;
    /** What it holds between cases; empty until it has warmed up. */
    final Map<String, Long> baseline = new HashMap<>();

    private final Values values = new Values(this::export, this::proxy);
    private boolean frozen;
    private boolean alive = true;

    Worker(Link link) {
        this.link = link;
        engine = (Engine) proxy(new Values.Reference(0, 1 << Values.REMOTE_TYPES.indexOf(Engine.class)));
    }

    /** Starts a worker on this machine. Its calls fail if one takes longer than the limit. */
    public static Worker start(String path, Side side, String secret, Duration limit) {
        return new Worker(new ChildLink(path, side, "127.0.0.1", secret, limit));
    }

    public Engine engine() {
        return engine;
    }

    boolean alive() {
        return alive;
    }

    boolean frozen() {
        return frozen;
    }

    public void freeze() {
        link.freeze();
        frozen = true;
    }

    public void thaw() {
        if (frozen && alive) {
            link.thaw();
        }
        frozen = false;
    }

    public void kill() {
        if (alive) {
            alive = false;
            link.kill();
        }
    }

    /** Lets it end by itself, unless it already has, and returns its exit status. */
    public int exit() {
        alive = false;
        return link.exit();
    }

    Map<String, Long> census(boolean collect) {
        Map<String, Long> counts = new TreeMap<>();
        for (String count : engine.census(collect)) {
            int equals = count.indexOf('=');
            counts.put(count.substring(0, equals), Long.parseLong(count.substring(equals + 1)));
        }
        return counts;
    }

    private Values.Reference export(Object proxy) {
        Handler handler = (Handler) Proxy.getInvocationHandler(proxy);
        if (handler.worker != this) {
            throw new IllegalArgumentException("the case passed one worker's object to another");
        }
        return handler.reference;
    }

    private Object proxy(Values.Reference reference) {
        Class<?>[] types = IntStream.range(0, Values.REMOTE_TYPES.size())
                .filter(bit -> (reference.types() & 1 << bit) != 0)
                .mapToObj(Values.REMOTE_TYPES::get)
                .toArray(Class<?>[]::new);
        return Proxy.newProxyInstance(Worker.class.getClassLoader(), types, new Handler(this, reference));
    }

    private record Handler(Worker worker, Values.Reference reference) implements InvocationHandler {
        @Override
        public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments) throws Exception {
            if (method.getDeclaringClass() == Object.class) {
                return method.invoke(reference, arguments);
            }
            if (worker.frozen || !worker.alive) {
                throw new AssertionError("the case called " + method.getName() + " in a frozen or dead worker");
            }
            List<Object> call = new ArrayList<>(List.of(proxy, method.toString()));
            call.addAll(arguments == null ? List.of() : Arrays.asList(arguments));
            List<@Nullable Object> answer = worker.values.decode(worker.link.call(worker.values.encode(call)));
            if (answer.size() == 1) {
                return answer.getFirst();
            }
            String message = String.valueOf(answer.get(1));
            throw switch (String.valueOf(answer.getFirst())) {
                case "ConflictException" -> new ConflictException(message);
                case "QuarantinedException" -> new QuarantinedException(message);
                case "IllegalArgumentException" -> new IllegalArgumentException(message);
                case "IllegalStateException" -> new IllegalStateException(message);
                case "UnavailableException" -> new UncheckedIOException(message, new UnavailableException(message));
                default -> new RuntimeException(method.getName() + " threw " + answer.getFirst() + ": " + message);
            };
        }
    }
}
