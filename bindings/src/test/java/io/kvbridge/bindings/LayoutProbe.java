package io.kvbridge.bindings;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.doubles.Cc;
import java.io.IOException;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.PaddingLayout;
import java.lang.foreign.StructLayout;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Has the C compiler check all that jextract wrote about one library's structs and constants. */
final class LayoutProbe {
    private static final Path HEADERS = Path.of("../native-headers").toAbsolutePath();

    private final String library;
    private final List<String> assertions = new ArrayList<>();

    LayoutProbe(String library) throws IOException, ReflectiveOperationException {
        this.library = library;
        Class<?> header = generated(library + "_h");
        List<String> symbols = Files.readAllLines(HEADERS.resolve(library).resolve("symbols.txt"));
        for (String line : symbols) {
            String[] words = line.strip().split("\\s+", -1);
            if (line.contains("pthread") || line.contains("__atomic")) {
                continue;
            }
            switch (words[0]) {
                case "struct", "union" -> expectGroup(words[0] + " " + words[1], generated(words[1]));
                case "typedef" -> expectTypedef(words[1]);
                case "constant" -> expectConstant(header.getMethod(words[1]));
                case "function" -> expectFunction(header, words[1]);
                default -> {}
            }
        }
    }

    /** The libraries whose vendor's header is in a package, or those whose header is not. */
    static List<String> libraries(boolean packaged) throws IOException {
        try (Stream<Path> folders = Files.list(HEADERS)) {
            return folders.filter(folder -> Files.exists(folder.resolve("symbols.txt")))
                    .filter(folder -> Files.exists(folder.resolve("vendor.h")) != packaged)
                    .map(folder -> folder.getFileName().toString())
                    .sorted()
                    .toList();
        }
    }

    /** The header that reaches the vendor's own declarations. */
    static String header(String library) {
        Path vendor = HEADERS.resolve(library).resolve("vendor.h");
        return (Files.exists(vendor) ? vendor : vendor.resolveSibling(library + ".h")).toString();
    }

    void expect(String expression, long value) {
        assertions.add("_Static_assert((long long) (%s) == (long long) 0x%xULL, \"the bindings have %d\");"
                .formatted(expression, value, value));
    }

    /** Throws with the compiler's words unless every expectation holds, and returns how many there were. */
    int check(String compiler, Path scratch) throws IOException {
        Path probe = Files.write(scratch.resolve(library + "-probe.c"), assertions);
        Cc.run(
                compiler,
                library,
                List.of("-fsyntax-only", "-include", "stddef.h", "-include", header(library), probe.toString()));
        return assertions.size();
    }

    private void expectFunction(Class<?> header, String name) throws NoSuchMethodException {
        assertEquals(MemorySegment.class, header.getMethod(name + "$address").getReturnType());
        expect("sizeof(&" + name + ")", Long.BYTES);
    }

    private void expectConstant(Method constant) throws ReflectiveOperationException {
        switch (constant.invoke(null)) {
            // jextract gives an unsigned int as the int with the same bits.
            case Integer value -> expect("(int) (" + constant.getName() + ")", value);
            case Number value -> expect(constant.getName(), value.longValue());
            case MemorySegment pointer -> expect(constant.getName(), pointer.address());
            case Object other -> throw new IllegalArgumentException("cannot probe the constant " + other);
        }
    }

    private void expectTypedef(String name) throws ReflectiveOperationException {
        try {
            expectGroup(name, generated(name));
        } catch (ClassNotFoundException scalar) {
            MemoryLayout layout =
                    (MemoryLayout) generated(library + "_h").getField(name).get(null);
            expect("sizeof(" + name + ")", layout.byteSize());
        }
    }

    private void expectGroup(String type, Class<?> generated) throws ReflectiveOperationException {
        for (Method method : generated.getMethods()) {
            if (method.getName().equals("layout") && Modifier.isStatic(method.getModifiers())) {
                GroupLayout layout = (GroupLayout) method.invoke(null);
                if (layout.memberLayouts().stream().noneMatch(LayoutProbe::isMutex)) {
                    expect("sizeof(" + type + ")", layout.byteSize());
                }
                expectMembers(type, "", 0, layout);
            }
        }
    }

    private void expectMembers(String type, String prefix, long start, GroupLayout group) {
        long offset = start;
        for (MemoryLayout member : group.memberLayouts()) {
            if (isMutex(member)) {
                return;
            }
            String name = member.name().orElse("");
            boolean anonymous = member instanceof PaddingLayout || name.startsWith("$anon$");
            if (!anonymous) {
                expect("offsetof(" + type + ", " + prefix + name + ")", offset);
                if (member.byteSize() > 0) {
                    expect("sizeof(((" + type + " *) 0)->" + prefix + name + ")", member.byteSize());
                }
            }
            if (member instanceof GroupLayout inner) {
                expectMembers(type, anonymous ? prefix : prefix + name + ".", offset, inner);
            }
            offset += group instanceof StructLayout ? member.byteSize() : 0;
        }
    }

    /**
     * Its size differs between architectures, and its fields between versions of glibc. So the bindings are right
     * only up to it. That is enough: the library allocates such structs, and kvbridge reads only fields that come
     * earlier.
     */
    private static boolean isMutex(MemoryLayout member) {
        return member.name().orElse("").equals("mutex");
    }

    private Class<?> generated(String name) throws ClassNotFoundException {
        return Class.forName("io.kvbridge.bindings.generated." + library + "." + name);
    }
}
