package io.kvbridge.conformance.worker;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** Makes the calls that the suite sends: a target, a method and arguments in; a result or an exception out. */
final class Dispatcher {
    private final Map<String, Method> methods = new HashMap<>();
    private final Map<Integer, Object> objects = new HashMap<>();
    private final CallCodec codec = new CallCodec(this::export, this::resolve);
    private int nextId;
    private volatile boolean virtualThreads;
    private volatile boolean interrupted;

    Dispatcher() {
        for (Class<?> type : CallCodec.REMOTE_TYPES) {
            for (Method method : type.getMethods()) {
                if (!Modifier.isStatic(method.getModifiers())) {
                    methods.put(method.toString(), method);
                }
            }
        }
    }

    /** The first object to be exported is the root, number 0. */
    CallCodec.Reference export(Object object) {
        int types = 0;
        for (int i = 0; i < CallCodec.REMOTE_TYPES.size(); i++) {
            types |= CallCodec.REMOTE_TYPES.get(i).isInstance(object) ? 1 << i : 0;
        }
        objects.put(nextId, object);
        return new CallCodec.Reference(nextId++, types);
    }

    void forgetAllBut(List<Object> kept) {
        objects.keySet().removeIf(id -> id != 0 && !kept.contains(objects.get(id)));
    }

    void callFrom(boolean virtualThreads, boolean interrupted) {
        this.virtualThreads = virtualThreads;
        this.interrupted = interrupted;
    }

    /** Returns the encoded result, or the simple name and the message of what the call threw. */
    String answer(String request) throws InterruptedException {
        FutureTask<String> call = new FutureTask<>(() -> {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            return codec.encode(Collections.singletonList(call(codec.decode(request))));
        });
        if (virtualThreads) {
            Thread.startVirtualThread(call);
        } else {
            call.run();
            Thread.interrupted();
        }
        try {
            return call.get();
        } catch (ExecutionException e) {
            Throwable thrown = Objects.requireNonNull(e.getCause());
            while (thrown instanceof InvocationTargetException || thrown instanceof CompletionException) {
                thrown = Objects.requireNonNull(thrown.getCause());
            }
            thrown.printStackTrace();
            Class<?> type = thrown.getClass();
            // A refusal's own class is private, and callers know it by the one that it extends.
            Class<?> known = type.isMemberClass() ? type.getSuperclass() : type;
            return codec.encode(List.of(known.getSimpleName(), String.valueOf(thrown.getMessage())));
        }
    }

    private @Nullable Object call(List<@Nullable Object> request) throws ReflectiveOperationException {
        Method method = methods.get(String.valueOf(request.get(1)));
        if (method == null) {
            throw new NoSuchMethodException(request.get(1) + ": run the same kvbridge version on both nodes");
        }
        @Nullable Object[] arguments = request.subList(2, request.size()).toArray();
        Class<?>[] types = method.getParameterTypes();
        for (int i = 0; i < types.length; i++) {
            if (types[i].isArray() && arguments[i] instanceof List<?> list) {
                arguments[i] = list.toArray((Object[]) Array.newInstance(types[i].getComponentType(), 0));
            }
        }
        return method.invoke(request.getFirst(), arguments);
    }

    private Object resolve(CallCodec.Reference reference) {
        return Objects.requireNonNull(
                objects.get(reference.id()), "the call names an object that the worker has dropped");
    }
}
