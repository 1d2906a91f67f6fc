package io.kvbridge.conformance;

import io.kvbridge.Reason;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;
import java.util.random.RandomGenerator;

/** The unsafe code that a {@link Mutant} puts in a guard's place. It runs in a worker. */
public final class UnsafeReplacements {
    private static final Map<Object, RandomGenerator> GENERATORS = new WeakHashMap<>();

    private UnsafeReplacements() {}

    /** Takes the passing of time for proof. */
    public static void settleAnyway(Object fate) throws ReflectiveOperationException {
        Method settle = Class.forName("io.kvbridge.fencing.Fate").getDeclaredMethod("settle");
        settle.setAccessible(true);
        settle.invoke(fate);
    }

    /** Gives every bridge the same incarnation and the same grant ids, as counters from zero would. */
    public static synchronized RandomGenerator sameInEveryIncarnation(Object platform) {
        return GENERATORS.computeIfAbsent(platform, _ -> new Random(1));
    }

    /** Lets a cancel overwrite the outcome of an operation that has ended. */
    public static void cancelEvenIfDecided(Object operation) throws ReflectiveOperationException {
        Field outcome = Class.forName("io.kvbridge.internal.op.Op").getDeclaredField("outcome");
        outcome.setAccessible(true);
        Method failure = outcome.getType().getMethod("failure", Reason.class, String.class);
        outcome.set(operation, failure.invoke(null, Reason.CANCELLED, "it was cancelled"));
    }
}
