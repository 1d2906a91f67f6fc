package io.kvbridge.sim;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.lang.classfile.ClassTransform;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The simulator's silence counts only if it speaks up when a guard is missing. */
class RemovedGuardTest {
    private static final int MAX_SCHEDULES = 4000;
    private static final String TOO_SLOW = "late settlement|needless quarantine";

    static Stream<Arguments> guards() {
        return Stream.of(
                arguments(
                        "a pipe's pin",
                        "Pins",
                        Mutant.overrules(Map.of("close", true, "unpin", false)),
                        "late write|late read"),
                arguments("closing the pins", "Pins", Mutant.returns("close", true), "late write|late read"),
                arguments(
                        "a leg's proof",
                        "Leg",
                        Mutant.neverCalls("retain", "release"),
                        "late write|late read|false success"),
                arguments(
                        "the confirm",
                        "Receiver",
                        Mutant.confuses("succeedIfComplete", "confirmedBytes", "landedBytes"),
                        "false success|protocol error"),
                arguments("the source's hold", "PullSender", Mutant.neverCalls("retain", "release"), "late read"),
                arguments("unmapping on proof", "PullSender", Mutant.neverCalls("use", "endUse"), "use after free"),
                arguments("the end of grace", "PullSender", Mutant.doesNothing("onOverdue"), TOO_SLOW),
                arguments("forcing a read", "PullReceiver", Mutant.doesNothing("onOverdue"), TOO_SLOW),
                arguments("one writer", "Ledger", Mutant.doesNothing("refuseOverlap"), "two writers"),
                arguments("filling once", "Filling", Mutant.doesNothing("refuseOverlap"), "late write|false success"),
                arguments("gates", "Access", Mutant.returns("gated", false), "late write|false success"),
                arguments(
                        "ignoring repeated payload",
                        "Arrivals",
                        Mutant.returns("announce", true),
                        "false success|needless failure|exception: .*broken invariant"));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("guards")
    void theSimulatorFindsTheLackOf(String guard, String victim, ClassTransform change, String rules)
            throws ReflectiveOperationException {
        Method search =
                new Mutant(victim, change).loadClass(Simulator.class.getName()).getMethod("search", int.class);
        Throwable found = assertThrows(InvocationTargetException.class, () -> search.invoke(null, MAX_SCHEDULES), guard)
                .getCause();
        assertTrue(
                String.valueOf(found.getMessage()).matches("(?s)(" + rules + "): .*scripts/simulate 1 \\d+\\)"),
                () -> guard + ": " + found);
    }
}
