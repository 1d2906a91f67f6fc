package io.kvbridge.internal.bridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.fencing.Fate;
import io.kvbridge.spi.ClassWalk;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Rules about the core's classes as a whole. */
class CompiledCoreTest {
    /** From the top down. A package may use only those after it. */
    private static final List<String> LAYERS = List.of(
            "bridge",
            "owner",
            "holder",
            "local",
            "route.pipe",
            "route.pull",
            "route",
            "memory",
            "op",
            "net",
            "io",
            "wire",
            "observe",
            "device",
            "lock",
            "value",
            "libc");

    private static final Pattern INTERNAL = Pattern.compile("io/kvbridge/internal/([a-z/]+)/[A-Z]");

    private static List<ClassModel> classesBeside(Class<?> one) throws IOException, URISyntaxException {
        Path root =
                Path.of(one.getProtectionDomain().getCodeSource().getLocation().toURI());
        List<ClassModel> classes = new ArrayList<>();
        try (FileSystem jar = Files.isDirectory(root) ? null : FileSystems.newFileSystem(root);
                Stream<Path> files = Files.walk(jar == null ? root : jar.getPath("/"))) {
            for (Path file : files.filter(path -> path.toString().matches(".*/[A-Z][^/]*\\.class"))
                    .toList()) {
                classes.add(ClassFile.of().parse(file));
            }
        }
        return classes;
    }

    private static List<String> packagesNamedIn(String text) {
        return INTERNAL.matcher(text)
                .results()
                .map(match -> match.group(1).replace('/', '.'))
                .toList();
    }

    @Test
    void importsPointOnlyDownwardAndNoPackageHasMoreThanTwentyClasses() throws IOException, URISyntaxException {
        Map<String, Integer> sizes = new TreeMap<>();
        Set<String> upward = new TreeSet<>();
        for (ClassModel type : classesBeside(Preload.class)) {
            String name = type.thisClass().asInternalName();
            for (String own : packagesNamedIn(name)) {
                sizes.merge(own, name.contains("$") ? 0 : 1, Integer::sum);
                for (PoolEntry entry : type.constantPool()) {
                    if (entry instanceof Utf8Entry text) {
                        packagesNamedIn(text.stringValue()).stream()
                                .filter(used -> LAYERS.indexOf(used) < LAYERS.indexOf(own))
                                .forEach(used -> upward.add(name + " uses " + used));
                    }
                }
            }
        }
        assertEquals(new TreeSet<>(LAYERS), sizes.keySet());
        assertEquals(Set.of(), upward);
        assertTrue(Collections.max(sizes.values()) <= 20, sizes::toString);
    }

    @Test
    void everyClassIsPreparedAsABridgeStarts() throws IOException, URISyntaxException {
        Set<String> missed = Stream.concat(classesBeside(Preload.class).stream(), classesBeside(Fate.class).stream())
                .map(type -> type.thisClass().asInternalName().replace('/', '.'))
                .filter(Preload::followed)
                .collect(Collectors.toCollection(TreeSet::new));
        ClassWalk.from(Preload.roots(), missed::remove, _ -> false);
        assertEquals(Set.of(), missed);
    }
}
