package io.kvbridge.conformance.worker;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Line;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Pipe;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Wraps the SPI's objects in proxies, so that a method which is added to the SPI is covered with no change here. */
final class InjectorImpl implements Injector {
    /**
     * The interfaces that are wrapped. A {@code Runnable} result cancels a read or a device's copy. {@link Completion} is
     * not here, because the core promises that it never throws.
     */
    private static final List<Class<?>> TYPES = List.of(
            TransportProvider.class,
            PipeTransport.class,
            Pipe.class,
            Pipe.Doorbell.class,
            Line.class,
            Puller.class,
            Puller.Session.class,
            Puller.Registration.class,
            Device.class,
            Device.Allocation.class,
            Runnable.class);

    /** Each call's name, and whether it declares {@code IOException}. */
    private static final Map<String, Boolean> CALLS = findCalls();

    private final Map<String, Integer> counts = new HashMap<>();
    private final IdentityHashMap<Device, Device> devices = new IdentityHashMap<>();
    private final UnaryOperator<Transport> valve;
    private @Nullable Plan plan;
    private int skip;
    private boolean hit;
    private @Nullable Skipped skipped;

    private record Plan(String call, boolean afterEffect, boolean ioException, Duration delay) {
        Throwable shortage() {
            return ioException
                    ? new IOException("Too many open files (injected at " + call + ")")
                    : new OutOfMemoryError("Java heap space (injected at " + call + ")");
        }
    }

    /** A call that threw before its effect. */
    private record Skipped(Wrapper wrapper, Method method, List<@Nullable Object> arguments) {
        boolean cleansUp() {
            return Set.of("close", "run").contains(method.getName());
        }
    }

    /** The valve goes between the proxies and the real transport, so that what they throw reaches the core. */
    InjectorImpl(UnaryOperator<Transport> valve) {
        this.valve = valve;
    }

    private static Map<String, Boolean> findCalls() {
        Map<String, Boolean> calls = new TreeMap<>();
        for (Class<?> type : TYPES) {
            for (Method method : type.getMethods()) {
                if (!Modifier.isStatic(method.getModifiers())) {
                    calls.put(
                            name(type, method),
                            List.of(method.getExceptionTypes()).contains(IOException.class));
                }
            }
        }
        return calls;
    }

    private static String name(Class<?> type, Method method) {
        return type == Runnable.class ? CANCEL : type.getSimpleName() + "." + method.getName();
    }

    static List<String> calls() {
        return List.copyOf(CALLS.keySet());
    }

    static boolean declaresIo(String call) {
        return CALLS.getOrDefault(call, false);
    }

    Transport wrap(Transport transport) {
        return (Transport)
                proxy(transport instanceof Puller ? Puller.class : PipeTransport.class, valve.apply(transport));
    }

    TransportProvider wrap(TransportProvider provider) {
        return (TransportProvider) proxy(TransportProvider.class, provider);
    }

    /** The core tells devices apart by identity, so each has one proxy. */
    synchronized Device wrap(Device device) {
        return devices.computeIfAbsent((Device) unwrap(device), real -> (Device) proxy(Device.class, real));
    }

    @Override
    public synchronized void arm(String call, int skip, boolean afterEffect, boolean ioException) {
        plan = new Plan(call, afterEffect, ioException, Duration.ZERO);
        this.skip = skip;
        hit = false;
    }

    @Override
    public synchronized void delay(String call, Duration delay) {
        plan = new Plan(call, false, false, delay);
        skip = 0;
        hit = false;
    }

    @Override
    public synchronized boolean hit() {
        return hit;
    }

    @Override
    public void disarm() {
        Skipped late;
        synchronized (this) {
            plan = null;
            late = skipped;
            skipped = null;
        }
        if (late == null) {
            return;
        }
        for (Object argument : late.arguments) {
            if (argument instanceof Completion completion) {
                completion.failed("it never started");
                completion.stopped();
            }
        }
        try {
            if (late.cleansUp()) {
                late.method.invoke(late.wrapper.real, late.arguments.toArray());
            }
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("the delayed " + late.method.getName() + " failed", e);
        }
    }

    @Override
    public synchronized int[] counts() {
        return CALLS.keySet().stream()
                .mapToInt(call -> counts.getOrDefault(call, 0))
                .toArray();
    }

    /** Counts a call, and returns the plan if this is the call that is to throw. */
    private synchronized @Nullable Plan enter(Wrapper wrapper, Method method, List<@Nullable Object> arguments) {
        String call = name(wrapper.type, method);
        counts.merge(call, 1, Integer::sum);
        if (skipped != null && skipped.cleansUp() && skipped.wrapper == wrapper && skipped.method.equals(method)) {
            skipped = null;
        }
        if (plan == null || hit || !plan.call.equals(call) || skip-- > 0 || calledBySuite()) {
            return null;
        }
        hit = true;
        if (!plan.afterEffect && plan.delay.isZero()) {
            skipped = new Skipped(wrapper, method, arguments);
        }
        return plan;
    }

    /** The suite's own look at a block's bytes reaches the SPI too, and must not fail. */
    private static boolean calledBySuite() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getClassName().equals(BlockContents.class.getName())));
    }

    private Object proxy(Class<?> type, Object real) {
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Wrapper(type, real));
    }

    private static Object unwrap(Object object) {
        return Proxy.isProxyClass(object.getClass()) && Proxy.getInvocationHandler(object) instanceof Wrapper wrapper
                ? wrapper.real
                : object;
    }

    private final class Wrapper implements InvocationHandler {
        final Class<?> type;
        final Object real;

        Wrapper(Class<?> type, Object real) {
            this.type = type;
            this.real = real;
        }

        @Override
        public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] given) throws Throwable {
            List<@Nullable Object> arguments = new ArrayList<>();
            for (int i = 0; given != null && i < given.length; i++) {
                arguments.add(given[i] == null ? null : argument(method.getParameterTypes()[i], given[i]));
            }
            Plan due = method.getDeclaringClass() == Object.class ? null : enter(this, method, arguments);
            if (due != null && due.delay.isPositive()) {
                LockSupport.parkNanos(due.delay.toNanos());
                due = null;
            }
            if (due != null && !due.afterEffect) {
                throw due.shortage();
            }
            Object result;
            try {
                result = method.invoke(real, arguments.toArray());
            } catch (InvocationTargetException e) {
                throw e.getTargetException();
            }
            if (due != null) {
                discard(result);
                throw due.shortage();
            }
            return result == null ? null : result(method.getReturnType(), result);
        }

        private Object argument(Class<?> declared, Object value) {
            if (declared == Line.class) {
                return proxy(declared, value);
            }
            // A path between GPUs works with the GPU module's own class of device.
            if (value instanceof Memory memory && real instanceof Puller puller && !puller.readsHostMemory()) {
                return new Memory(
                        (Device) unwrap(memory.device()), memory.generation(), memory.blocks(), memory.planes());
            }
            return unwrap(value);
        }

        private Object result(Class<?> declared, Object value) {
            if (declared == Transport.class && value instanceof Transport transport) {
                return wrap(transport);
            }
            return TYPES.contains(declared) ? proxy(declared, value) : value;
        }

        private static void discard(@Nullable Object result) throws Exception {
            if (result instanceof Puller.Session session) {
                session.close(() -> {});
            } else if (result instanceof AutoCloseable resource && !(result instanceof Pipe.Doorbell)) {
                resource.close();
            }
        }
    }
}
