package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Errno;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** A function that returns a new object, or null with the cause in {@code errno}. */
final class Constructor {
    private final String name;
    private final MethodHandle handle;

    Constructor(String name, MemorySegment address, FunctionDescriptor descriptor) {
        this.name = name;
        handle = Errno.capturing(address, descriptor);
    }

    MemorySegment call(Object... arguments) throws VerbsException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment errno = Errno.allocate(arena);
            MemorySegment made = invoke(handle.bindTo(errno), arguments);
            if (made.address() == 0) {
                throw new VerbsException(name, Errno.of(errno));
            }
            return made;
        }
    }

    private static MemorySegment invoke(MethodHandle function, Object... arguments) {
        try {
            return (MemorySegment) function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
