package io.kvbridge.conformance;

import io.kvbridge.ConflictException;
import io.kvbridge.QuarantinedException;
import io.kvbridge.UnavailableException;
import io.kvbridge.conformance.worker.CallCodec;
import io.kvbridge.conformance.worker.WorkerApi;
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
    final WorkerApi api;
    final WorkerChannel channel;
    /** Its resource counts between cases, against which leaks are measured; empty until it has warmed up. */
    final Map<String, Long> baseline = new HashMap<>();

    /** Whether an unhealthy bridge has kept resources since the baseline was taken, as it may. */
    boolean baselineOutdated;

    int unhealthyBridges;

    private final CallCodec codec = new CallCodec(this::export, this::proxy);
    private boolean frozen;
    private boolean alive = true;

    Worker(WorkerChannel channel) {
        this.channel = channel;
        api = (WorkerApi) proxy(new CallCodec.Reference(0, 1 << CallCodec.REMOTE_TYPES.indexOf(WorkerApi.class)));
    }

    /** Starts a worker on this machine. Its calls fail if one takes longer than the limit. */
    public static Worker start(String path, Side side, String secret, Duration limit) {
        return new Worker(new ChildChannel(path, side, "127.0.0.1", secret, limit));
    }

    public WorkerApi api() {
        return api;
    }

    boolean alive() {
        return alive;
    }

    boolean frozen() {
        return frozen;
    }

    public void freeze() {
        channel.freeze();
        frozen = true;
    }

    public void thaw() {
        if (frozen && alive) {
            channel.thaw();
        }
        frozen = false;
    }

    public void kill() {
        if (alive) {
            alive = false;
            channel.kill();
        }
    }

    /** Closes its input, waits until it has exited, and returns its exit status. */
    public int exit() {
        alive = false;
        return channel.exit();
    }

    Map<String, Long> resourceCounts(boolean collect) {
        Map<String, Long> counts = new TreeMap<>();
        for (String count : api.resourceCounts(collect)) {
            int equals = count.indexOf('=');
            counts.put(count.substring(0, equals), Long.parseLong(count.substring(equals + 1)));
        }
        return counts;
    }

    private CallCodec.Reference export(Object proxy) {
        Handler handler = (Handler) Proxy.getInvocationHandler(proxy);
        if (handler.worker != this) {
            throw new IllegalArgumentException("the case passed one worker's object to another");
        }
        return handler.reference;
    }

    private Object proxy(CallCodec.Reference reference) {
        Class<?>[] types = IntStream.range(0, CallCodec.REMOTE_TYPES.size())
                .filter(bit -> (reference.types() & 1 << bit) != 0)
                .mapToObj(CallCodec.REMOTE_TYPES::get)
                .toArray(Class<?>[]::new);
        return Proxy.newProxyInstance(Worker.class.getClassLoader(), types, new Handler(this, reference));
    }

    private record Handler(Worker worker, CallCodec.Reference reference) implements InvocationHandler {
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
            List<@Nullable Object> answer = worker.codec.decode(worker.channel.call(worker.codec.encode(call)));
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
