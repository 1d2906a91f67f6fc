package io.kvbridge.transport.rdma.verbs;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The calls of the C library that go with verbs. */
public final class Linux {
    // Variadic functions are linked for the arguments that they get here.
    private static final MethodHandle FCNTL =
            variadic("fcntl", 2, FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT));
    private static final MethodHandle GET_MEMPOLICY = variadic(
            "syscall",
            1,
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, ADDRESS, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    private Linux() {}

    public static void close(int descriptor) {
        verbs_h.close(descriptor);
    }

    /** The NUMA node of the page at this address; -1 where the kernel or a container's filter will not say. */
    public static int nodeOf(long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment node = arena.allocate(JAVA_INT);
            long flags = verbs_h.MPOL_F_NODE() | verbs_h.MPOL_F_ADDR();
            long result =
                    (long) GET_MEMPOLICY.invokeExact((long) verbs_h.SYS_get_mempolicy(), node, 0L, 0L, address, flags);
            return result == 0 ? node.get(JAVA_INT, 0) : -1;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void neverBlock(int descriptor) {
        int result;
        try {
            result = (int) FCNTL.invokeExact(descriptor, verbs_h.F_SETFL(), verbs_h.O_NONBLOCK());
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        if (result != 0) {
            throw new IllegalStateException("libibverbs gave the bad descriptor " + descriptor);
        }
    }

    private static MethodHandle variadic(String name, int fixedArguments, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow(name), descriptor, Linker.Option.firstVariadicArg(fixedArguments));
    }
}
