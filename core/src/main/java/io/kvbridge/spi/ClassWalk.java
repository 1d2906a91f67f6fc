package io.kvbridge.spi;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.StringEntry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Does ahead of time what the JVM leaves until a line first runs: loading the classes that it names, and making its string
 * literals. Both need heap, and the code that recovers from a full heap first runs when there is none. A class whose static
 * initializer meets a shortage even stays broken for the life of the JVM.
 */
public final class ClassWalk {
    private final List<String> names = new ArrayList<>();
    private final Set<String> seen = new HashSet<>();

    @SuppressWarnings("ModifiedButNotUsed") // It only keeps them alive.
    private final Set<String> literals = new HashSet<>();

    private ClassWalk() {}

    /**
     * Prepares each class that the roots lead to, if its name is {@code followed}. The other classes that these name are
     * only loaded. Keep the result, since the JVM forgets a literal that nothing refers to.
     *
     * @throws IOException if the process is short of something, in which case it may be called again
     */
    public static ClassWalk from(List<Class<?>> roots, Predicate<String> followed, Predicate<Class<?>> initialized)
            throws IOException {
        ClassWalk walk = new ClassWalk();
        roots.forEach(root -> walk.meet(root.getName()));
        ClassLoader loader = roots.getFirst().getClassLoader();
        try {
            for (int i = 0; i < walk.names.size(); i++) {
                String name = walk.names.get(i);
                Class<?> type = Class.forName(name, false, loader);
                if (followed.test(name)) {
                    walk.readConstants(Class.forName(name, initialized.test(type), loader));
                }
            }
        } catch (ClassNotFoundException e) {
            throw new IOException("the class " + e.getMessage() + " could not be read", e);
        }
        return walk;
    }

    private void meet(String name) {
        if (seen.add(name)) {
            names.add(name);
        }
    }

    private void readConstants(Class<?> type) throws IOException {
        try (InputStream file = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            if (file == null) {
                return;
            }
            for (PoolEntry entry : ClassFile.of().parse(file.readAllBytes()).constantPool()) {
                if (entry instanceof StringEntry literal) {
                    literals.add(literal.stringValue().intern());
                } else if (entry instanceof ClassEntry mentioned) {
                    meet(mentioned.asInternalName().replace('/', '.'));
                }
            }
        }
    }
}
