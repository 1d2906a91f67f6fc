package io.kvbridge.embed;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Calls the table through its function pointers, as a host does. */
final class NativeTable {
    /** {@code name/parameters} for each entry. */
    final List<String> directory;

    private final MemorySegment table;

    NativeTable() {
        try {
            table = MemorySegment.ofAddress(Table.open(Table.VERSION)).reinterpret(Long.MAX_VALUE);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the table cannot be built", e);
        }
        String listed = table.getAtIndex(ADDRESS, 2).reinterpret(Long.MAX_VALUE).getString(0);
        directory = List.of(listed.split(" ", -1));
    }

    long call(String name, long... arguments) throws Throwable {
        int index = directory.indexOf(name + "/" + arguments.length);
        if (index < 0) {
            throw new NoSuchMethodException(name + "/" + arguments.length);
        }
        MemoryLayout[] parameters =
                Collections.nCopies(arguments.length, JAVA_LONG).toArray(new MemoryLayout[0]);
        return (long) Linker.nativeLinker()
                .downcallHandle(table.getAtIndex(ADDRESS, 3 + index), FunctionDescriptor.of(JAVA_LONG, parameters))
                .invokeWithArguments(Arrays.stream(arguments).boxed().toList());
    }

    String take(long handle) throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(call("take", handle, 0, -1));
            call("take", handle, buffer.address(), buffer.byteSize());
            return new String(buffer.toArray(JAVA_BYTE), UTF_8);
        }
    }

    static long text(String text) {
        return Arena.global().allocateFrom(text).address();
    }
}
