package io.kvbridge.sim;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.MethodModel;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Loads the project's classes afresh, one of them with a guard cut out. */
final class Mutant extends ClassLoader {
    private final String victim;
    private final ClassTransform change;

    Mutant(String victim, ClassTransform change) {
        super(Mutant.class.getClassLoader());
        this.victim = victim;
        this.change = change;
    }

    static ClassTransform doesNothing(String method) {
        return replacing(method, CodeBuilder::return_);
    }

    static ClassTransform returns(String method, boolean value) {
        return replacing(method, code -> code.loadConstant(value ? 1 : 0).ireturn());
    }

    /** Lets these methods run, and then has them return the given results whatever they found. */
    static ClassTransform overrules(Map<String, Boolean> results) {
        return (type, element) -> {
            if (element instanceof MethodModel method
                    && results.containsKey(method.methodName().stringValue())) {
                int result = results.get(method.methodName().stringValue()) ? 1 : 0;
                type.transformMethod(method, MethodTransform.transformingCode((code, instruction) -> {
                    if (instruction instanceof ReturnInstruction) {
                        code.pop().loadConstant(result);
                    }
                    code.with(instruction);
                }));
            } else {
                type.with(element);
            }
        };
    }

    /** Leaves out the calls of these methods, which take no argument and return nothing. */
    static ClassTransform neverCalls(String... methods) {
        return ClassTransform.transformingMethodBodies((code, element) -> {
            if (element instanceof InvokeInstruction call
                    && List.of(methods).contains(call.name().stringValue())) {
                code.pop();
            } else {
                code.with(element);
            }
        });
    }

    /** Has a method read one field in place of another. */
    static ClassTransform confuses(String method, String field, String with) {
        CodeTransform swap = (code, element) -> {
            if (element instanceof FieldInstruction read && read.name().equalsString(field)) {
                code.getfield(read.owner().asSymbol(), with, read.typeSymbol());
            } else {
                code.with(element);
            }
        };
        return ClassTransform.transformingMethodBodies(
                model -> model.methodName().equalsString(method), swap);
    }

    private static ClassTransform replacing(String method, Consumer<CodeBuilder> body) {
        return ClassTransform.transformingMethods(
                model -> model.methodName().equalsString(method), (builder, element) -> {
                    if (element instanceof CodeModel) {
                        builder.withCode(body);
                    } else {
                        builder.with(element);
                    }
                });
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        // There is one logger for the whole JVM.
        if (!name.startsWith("io.kvbridge.") || name.startsWith(TestLog.class.getName())) {
            return super.loadClass(name, resolve);
        }
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : findClass(name);
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream file = getParent().getResourceAsStream(name.replace('.', '/') + ".class")) {
            byte[] bytes = file.readAllBytes();
            if (name.endsWith("." + victim)) {
                bytes = ClassFile.of().transformClass(ClassFile.of().parse(bytes), change);
            }
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }
}
