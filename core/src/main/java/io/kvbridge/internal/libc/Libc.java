package io.kvbridge.internal.libc;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/**
 * {@code memcpy} and {@link SystemCalls}, where native access is enabled. Without it the core uses plain Java, so TCP needs no
 * JVM flag.
 *
 * <p>A static initializer that fails breaks its class for the life of the JVM. So the linking, which needs heap and a
 * file descriptor, happens in {@link #link}, and can be tried again.
 */
public final class Libc {

    private static volatile @Nullable MethodHandle linkedMemcpy;

    private Libc() {}

    public static boolean canCopy() {
        return Libc.class.getModule().isNativeAccessEnabled() && ValueLayout.ADDRESS.byteSize() == Long.BYTES;
    }

    public static boolean canMap() {
        return canCopy() && "Linux".equals(System.getProperty("os.name"));
    }

    /** Links whatever may be used. Each bridge calls it as it starts, so that no copy has to. */
    public static void link() {
        if (canCopy()) {
            linkMemcpy();
            memcpy(0, 0, 0);
        }
        if (canMap()) {
            SystemCalls.call("getpid");
        }
    }

    /**
     * The same bytes without their arena, where native access allows that. The caller must itself keep them
     * allocated.
     *
     * <p>A vectored call on a socket marks each buffer's arena as in use. If the heap runs out in that call, the JDK
     * leaves the mark behind, and the arena can never be closed.
     */
    public static MemorySegment unscoped(MemorySegment memory) {
        return canCopy() && memory.isNative()
                ? MemorySegment.ofAddress(memory.address()).reinterpret(memory.byteSize())
                : memory;
    }

    /** No safepoint comes during the call, so it must be short. */
    public static void memcpy(long to, long from, long bytes) {
        try {
            Constant.MEMCPY.invokeExact(to, from, bytes);
        } catch (Error | RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    private static MethodHandle linkMemcpy() {
        MethodHandle handle = linkedMemcpy;
        if (handle == null) {
            ValueLayout word = ValueLayout.JAVA_LONG;
            handle = function("memcpy", FunctionDescriptor.ofVoid(word, word, word), Linker.Option.critical(false));
            linkedMemcpy = handle;
        }
        return handle;
    }

    private static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type, options);
    }

    /** The compiler inlines a handle only from a constant. After {@link #link} this initializer cannot fail. */
    private static final class Constant {
        static final MethodHandle MEMCPY = linkMemcpy();
    }
}
