package io.kvbridge.internal.libc;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Linux's calls that take only integers and pointers, so that one method handle serves them all. Each returns
 * the negated {@code errno} if it fails. They need {@link Libc#canMap}.
 */
public final class SystemCalls {
    public static final int EPERM = 1;
    public static final int EAGAIN = 11;
    public static final int EACCES = 13;
    public static final int ENOSYS = 38;

    private record Linked(MethodHandle call, Map<String, MemorySegment> functions) {}

    private static volatile @Nullable Linked linked;

    private SystemCalls() {}

    /** Calls a function whose result fits an {@code int}. */
    public static int call(String name, long... arguments) {
        return (int) invoke(name, false, arguments);
    }

    /** Calls a function that returns an address or a size. */
    public static long callWide(String name, long... arguments) {
        return invoke(name, true, arguments);
    }

    /** Returns a call's result, unless it is a failure. */
    public static int checked(String attempt, int result) throws IOException {
        if (result < 0) {
            throw failure(attempt, result);
        }
        return result;
    }

    public static IOException failure(String attempt, long result) {
        String cause = MemorySegment.ofAddress(callWide("strerror", -result))
                .reinterpret(Long.MAX_VALUE)
                .getString(0);
        return new IOException(attempt + " failed: " + cause + " (errno " + -result + ")");
    }

    private static long invoke(String name, boolean wide, long[] arguments) {
        Linked link = link();
        MemorySegment function = link.functions.computeIfAbsent(
                name, absent -> Linker.nativeLinker().defaultLookup().findOrThrow(absent));
        long[] all = Arrays.copyOf(arguments, 7);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
            long result = (long)
                    link.call.invokeExact(function, errno, all[0], all[1], all[2], all[3], all[4], all[5], all[6]);
            return (wide ? result : (int) result) == -1 ? -errno.get(ValueLayout.JAVA_INT, 0) : result;
        } catch (Error | RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    private static Linked link() {
        Linked link = linked;
        if (link == null) {
            ValueLayout word = ValueLayout.JAVA_LONG;
            MethodHandle call = Linker.nativeLinker()
                    .downcallHandle(
                            FunctionDescriptor.of(word, word, word, word, word, word, word, word),
                            Linker.Option.firstVariadicArg(1),
                            Linker.Option.captureCallState("errno"));
            link = new Linked(call, new ConcurrentHashMap<>());
            linked = link;
        }
        return link;
    }
}
