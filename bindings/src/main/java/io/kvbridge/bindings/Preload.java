package io.kvbridge.bindings;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Initializes a path's classes as it starts. A class whose static initializer meets a shortage stays broken for the life of
 * the JVM, and jextract links each function in an initializer of its own, at its first call. Without this, a shortage at
 * the first {@code ibv_destroy_qp} would mean that no queue pair could ever be destroyed.
 */
public final class Preload {
    private static @Nullable Set<Class<?>> roots;

    private Preload() {}

    /**
     * Initializes every class that {@code root} leads to, within its package, that package's subpackages and this module.
     * The libraries that they call must be loaded.
     *
     * @throws IOException if the process is short of something, in which case it may be called again
     */
    public static synchronized void from(Class<?> root) throws IOException {
        if (roots == null) {
            roots = new HashSet<>();
        }
        if (roots.contains(root)) {
            return;
        }
        Shortage.requireHeadroom();
        List<String> names = new ArrayList<>(List.of(root.getName()));
        Set<String> seen = new HashSet<>(names);
        for (int i = 0; i < names.size(); i++) {
            for (String name : mentionedBy(initialize(names.get(i), root.getClassLoader()))) {
                boolean ours = name.startsWith(root.getPackageName() + ".")
                        || name.startsWith(Preload.class.getPackageName() + ".");
                if (ours && seen.add(name)) {
                    names.add(name);
                }
            }
        }
        roots.add(root);
    }

    private static Class<?> initialize(String name, ClassLoader loader) throws IOException {
        try {
            Class<?> type = Class.forName(name, false, loader);
            Class<?> header = type.getEnclosingClass();
            boolean absent = header != null && NativeLibrary.lacks(header, type.getSimpleName());
            return absent ? type : Class.forName(name, true, loader);
        } catch (ClassNotFoundException e) {
            throw new IOException("the class " + name + " could not be read", e);
        }
    }

    private static List<String> mentionedBy(Class<?> type) throws IOException {
        List<String> names = new ArrayList<>();
        try (InputStream file = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            if (file != null) {
                for (PoolEntry entry : ClassFile.of().parse(file.readAllBytes()).constantPool()) {
                    if (entry instanceof ClassEntry mentioned) {
                        names.add(mentioned.asInternalName().replace('/', '.'));
                    }
                }
            }
        }
        return names;
    }
}
