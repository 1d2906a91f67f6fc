package io.kvbridge.conformance;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The library with a guard cut out. The rewritten classes go first on a worker's class path, so the product needs no
 * switch. A rewrite that finds nothing to change fails, and so a renamed guard cannot void its control.
 */
public final class Mutant {
    private final Path classes;
    private boolean changed;

    public Mutant(Path classes) {
        this.classes = classes;
    }

    public Subject of(Subject subject) {
        return subject.jvmFlags("--class-path", classes + File.pathSeparator + System.getProperty("java.class.path"));
    }

    /** Makes a method do nothing, and return true, 0 or nothing. */
    public Mutant empty(String type, String method) {
        return body(type, method, (code, result) -> {
            switch (TypeKind.from(result)) {
                case VOID -> code.return_();
                case BOOLEAN -> code.iconst_1().ireturn();
                case LONG -> code.lconst_0().lreturn();
                default -> throw new IllegalArgumentException(method + " returns " + result.displayName());
            }
        });
    }

    /** Makes a method call a static method of another class with its receiver. */
    Mutant replace(String type, String method, Class<?> replacements, String shortcut) {
        return body(
                type,
                method,
                (code, result) -> code.aload(0)
                        .invokestatic(
                                ClassDesc.of(replacements.getName()),
                                shortcut,
                                MethodTypeDesc.of(result, ConstantDescs.CD_Object))
                        .return_(TypeKind.from(result)));
    }

    /** Takes a class's calls of a void instance method out. Its arguments must be references. */
    public Mutant dropCalls(String type, Predicate<String> inMethod, String callee) {
        return rewrite(
                type,
                callee,
                ClassTransform.transformingMethodBodies(
                        method -> inMethod.test(method.methodName().stringValue()), (code, element) -> {
                            if (element instanceof InvokeInstruction call
                                    && call.name().equalsString(callee)) {
                                changed = true;
                                IntStream.rangeClosed(0, call.typeSymbol().parameterCount())
                                        .forEach(_ -> code.pop());
                            } else {
                                code.with(element);
                            }
                        }));
    }

    /** Drops the source's failure messages, so that nothing but the confirm protects the reader. */
    public Mutant silenceTheSource() {
        return dropCalls("internal.owner.Admission", "revoke"::equals, "send")
                .dropCalls("internal.route.Attempt", "onVerdict"::equals, "send");
    }

    private Mutant body(String type, String name, BiConsumer<CodeBuilder, ClassDesc> body) {
        return rewrite(type, name, (builder, element) -> {
            if (element instanceof MethodModel method && method.methodName().equalsString(name)) {
                changed = true;
                builder.transformMethod(method, (rewritten, part) -> {
                    if (part instanceof CodeModel) {
                        rewritten.withCode(code ->
                                body.accept(code, method.methodTypeSymbol().returnType()));
                    } else {
                        rewritten.with(part);
                    }
                });
            } else {
                builder.with(element);
            }
        });
    }

    private Mutant rewrite(String type, String member, ClassTransform transform) {
        String resource = "io/kvbridge/" + type.replace('.', '/') + ".class";
        Path file = classes.resolve(resource);
        try (InputStream in =
                Files.exists(file) ? Files.newInputStream(file) : Mutant.class.getResourceAsStream("/" + resource)) {
            if (in == null) {
                throw new AssertionError("there is no class " + type);
            }
            changed = false;
            byte[] rewritten = ClassFile.of().transformClass(ClassFile.of().parse(in.readAllBytes()), transform);
            if (!changed) {
                throw new AssertionError(type + " has no " + member + ": point this control at the guard's new place");
            }
            Files.createDirectories(file.getParent());
            Files.write(file, rewritten);
            return this;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
