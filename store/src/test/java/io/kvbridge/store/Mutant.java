package io.kvbridge.store;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.util.concurrent.CompletableFuture;

/**
 * Loads the store and the kit afresh, with their tests, and with the calls of one guard replaced by a constant.
 */
final class Mutant extends ClassLoader {
    private final String caller;
    private final String guard;
    private final boolean result;
    private boolean changed;

    /**
     * A guard that returns a boolean gives {@code result}. One that returns a stage gives one that has completed.
     */
    Mutant(String caller, String guard, boolean result) {
        super(Mutant.class.getClassLoader());
        this.caller = caller;
        this.guard = guard;
        this.result = result;
    }

    boolean changed() {
        return changed;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!name.startsWith("io.kvbridge.store.") && !name.startsWith("io.kvbridge.kv.")) {
            return super.loadClass(name, resolve);
        }
        synchronized (getClassLoadingLock(name)) {
            Class<?> known = findLoadedClass(name);
            if (known != null) {
                return known;
            }
            try (InputStream in = getResourceAsStream(name.replace('.', '/') + ".class")) {
                byte[] bytes = name.matches(".*\\." + caller) ? rewrite(in.readAllBytes()) : in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    private byte[] rewrite(byte[] original) {
        return ClassFile.of()
                .transformClass(
                        ClassFile.of().parse(original), ClassTransform.transformingMethodBodies((code, element) -> {
                            if (!(element instanceof InvokeInstruction call
                                    && call.name().equalsString(guard))) {
                                code.with(element);
                                return;
                            }
                            changed = true;
                            call.typeSymbol().parameterList().reversed().forEach(type -> {
                                var _ = TypeKind.from(type).slotSize() == 2 ? code.pop2() : code.pop();
                            });
                            if (call.opcode() != Opcode.INVOKESTATIC) {
                                code.pop();
                            }
                            TypeKind returned = TypeKind.from(call.typeSymbol().returnType());
                            if (returned == TypeKind.BOOLEAN) {
                                code.loadConstant(result ? 1 : 0);
                            } else if (returned == TypeKind.REFERENCE) {
                                code.aconst_null()
                                        .invokestatic(
                                                ClassDesc.of(CompletableFuture.class.getName()),
                                                "completedStage",
                                                MethodTypeDesc.of(
                                                        call.typeSymbol().returnType(), ConstantDescs.CD_Object));
                            }
                        }));
    }
}
