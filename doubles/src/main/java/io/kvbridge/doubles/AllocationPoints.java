package io.kvbridge.doubles;

import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.MethodModel;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.net.URI;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Rewrites one method so that it calls {@link HeapFaults} before each instruction that allocates or starts a thread. */
final class AllocationPoints implements CodeTransform {
    /** The methods of other modules that allocate. An ArrayDeque is left out: those that matter never grow. */
    private static final Pattern ALLOCATING_CALL = Pattern.compile(String.join(
            "|",
            "java/util/(?!ArrayDeque).*\\.(add|addLast|addAll|put|computeIfAbsent|of|copyOf|stream|toList|iterator)",
            "java/lang/Thread.*\\.(start|unstarted)",
            "java/lang/foreign/Arena\\.(of.*|allocate.*)",
            "java/lang/foreign/MemorySegment\\.(ofAddress|reinterpret|asSlice|toArray|getString)",
            "java/lang/String\\.(formatted|join)",
            "java/nio/file/Files\\..*",
            "org/slf4j/Logger\\..*",
            "io/kvbridge/spi/Run.*\\.(cursor|copyTo|copyFrom)",
            "io/kvbridge/bindings/generated/.*\\.(allocate.*|asSlice)"));

    private static final ClassDesc HOOKS = ClassDesc.of(HeapFaults.class.getName());
    private static final MethodTypeDesc HOOK = MethodTypeDesc.of(ConstantDescs.CD_void, ConstantDescs.CD_String);

    private final String className;
    private final boolean initializer;
    private int line;
    private int onLine;

    private AllocationPoints(String className, boolean initializer) {
        this.className = className;
        this.initializer = initializer;
    }

    /** Writes rewritten copies of all classes in the jar or folder that a class came from. */
    static void insert(Class<?> member, Path into) throws IOException {
        Path source = Path.of(URI.create(
                member.getProtectionDomain().getCodeSource().getLocation().toString()));
        try (FileSystem jar = Files.isDirectory(source) ? null : FileSystems.newFileSystem(source)) {
            Path root = jar == null ? source : jar.getPath("/");
            try (Stream<Path> files = Files.walk(root.resolve("io"))) {
                for (Path file :
                        files.filter(each -> each.toString().endsWith(".class")).toList()) {
                    Path copy = into.resolve(root.relativize(file).toString());
                    Files.createDirectories(copy.getParent());
                    Files.write(copy, rewrite(ClassFile.of().parse(file)));
                }
            }
        }
    }

    private static byte[] rewrite(ClassModel model) {
        String name = model.thisClass().asSymbol().displayName();
        boolean generated = model.thisClass().asInternalName().contains("/generated/");
        ClassTransform transform = (builder, element) -> {
            if (element instanceof MethodModel method && (!generated || isInitializer(method))) {
                builder.transformMethod(
                        method, MethodTransform.transformingCode(new AllocationPoints(name, isInitializer(method))));
            } else {
                builder.with(element);
            }
        };
        return ClassFile.of().transformClass(model, transform);
    }

    private static boolean isInitializer(MethodModel method) {
        return method.methodName().equalsString(ConstantDescs.CLASS_INIT_NAME);
    }

    @Override
    public void atStart(CodeBuilder code) {
        if (initializer) {
            code.loadConstant(className).invokestatic(HOOKS, "initializing", HOOK);
        }
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
        if (element instanceof LineNumber number) {
            line = number.line();
        } else if (!initializer && allocates(element)) {
            code.loadConstant(className + ":" + line + "#" + onLine++).invokestatic(HOOKS, "allocating", HOOK);
        }
        code.with(element);
    }

    private static boolean allocates(CodeElement element) {
        return switch (element) {
            case NewObjectInstruction _, NewPrimitiveArrayInstruction _, NewReferenceArrayInstruction _ -> true;
            // A string that is put together, or a lambda. One that captures nothing still allocates as it is linked.
            case InvokeDynamicInstruction call ->
                !call.typeSymbol().returnType().isPrimitive();
            case InvokeInstruction call ->
                ALLOCATING_CALL
                        .matcher(call.owner().asInternalName() + "." + call.name())
                        .matches();
            default -> false;
        };
    }
}
