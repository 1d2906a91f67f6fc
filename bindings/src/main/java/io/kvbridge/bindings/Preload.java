package io.kvbridge.bindings;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.ClassWalk;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Prepares a path's classes as it starts. jextract links each function in a static initializer of its own, at its first
 * call. Without this, a shortage at the first {@code ibv_destroy_qp} would mean that no queue pair could ever be destroyed.
 */
public final class Preload {
    private static @Nullable Map<List<Class<?>>, ClassWalk> walks;

    private Preload() {}

    /**
     * Prepares every class that the roots lead to, within their packages, this module, and the packages below them. The
     * libraries that they call must be loaded.
     *
     * @throws IOException if the process is short of something, in which case it may be called again
     */
    public static synchronized void from(Class<?>... classes) throws IOException {
        List<Class<?>> roots = List.of(classes);
        if (walks == null) {
            walks = new HashMap<>();
        }
        if (!walks.containsKey(roots)) {
            Shortage.requireHeadroom();
            walks.put(roots, ClassWalk.from(roots, name -> followed(roots, name), Preload::present));
        }
    }

    private static boolean followed(List<Class<?>> roots, String name) {
        return Stream.concat(roots.stream(), Stream.of(Preload.class))
                .anyMatch(type -> name.startsWith(type.getPackageName() + "."));
    }

    private static boolean present(Class<?> type) {
        Class<?> header = type.getEnclosingClass();
        return header == null || !NativeLibrary.lacks(header, type.getSimpleName());
    }
}
