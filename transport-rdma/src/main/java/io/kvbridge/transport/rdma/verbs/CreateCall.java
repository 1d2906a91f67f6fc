package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.threads.Shortage;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** A function that returns a new object, or null with the cause in {@code errno}. */
final class CreateCall {
    private final String name;
    private final MethodHandle handle;

    CreateCall(String name, MemorySegment address, FunctionDescriptor descriptor) {
        this.name = name;
        // A pointer that comes back as a number needs no memory on the heap.
        handle = Errno.capturing(address, descriptor.changeReturnLayout(ValueLayout.JAVA_LONG));
    }

    /** Once the object exists, nothing here fails, so it cannot leak. */
    MemorySegment call(Object... arguments) throws VerbsException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment errno = Errno.allocate(arena);
            long made = invoke(handle.bindTo(errno), arguments);
            if (made == 0) {
                throw new VerbsException(name, Errno.of(errno));
            }
            return Shortage.segmentAt(made);
        }
    }

    private static long invoke(MethodHandle function, Object... arguments) {
        try {
            return (long) function.asSpreader(Object[].class, arguments.length).invokeExact(arguments);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }
}
