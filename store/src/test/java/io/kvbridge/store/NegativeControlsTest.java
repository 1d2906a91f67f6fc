package io.kvbridge.store;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Takes a guard out of the store, and requires the test of its rule to fail. */
class NegativeControlsTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            a failed put is published          | Intake.Fill    | succeeded     | true  | SlowPeersTest | aPutThatFailsHalfWayLeavesNothing | wrong bytes
            a key leaves its namespace out     | KeyMaker       | update        | false | KeysTest | everyTermOfANamespaceChangesEveryKey | share a key
            every rank writes a shared head    | EntryShape     | isFirstHolder | true  | RanksTest | ranksThatHoldTheSameHeadWriteItOnce | CONFLICT
            a held entry is evicted            | EvictionOrder  | inUse  | false | internal.memory.CacheModelTest | noScheduleBreaksARule | schedule 0 failed
            a get is not waited for            | Node           | settled       | false | SlowPeersTest | aSlowGetStillReadsItsOwnEntries | overlaps the unsettled
            a parent is evicted first          | EvictionOrder  | hasChildren   | false | internal.memory.CacheModelTest | noScheduleBreaksARule | outlasted its parent
            a tenant holds what it likes       | Cache          | mayHold       | true  | internal.memory.CacheModelTest | noScheduleBreaksARule | over the cap
            a removal races a read             | Refills        | beingRemoved  | false | LowerTierTest | aRemovedEntryDoesNotComeBackFromALookUpThatRacesIt | came back
            a removal races a write            | LowerTiers     | isOnlyBorrower | true | LowerTierTest | aRemovedEntryDoesNotComeBackFromAWriteInFlight | came back
            """)
    void aTestFailsWithoutItsGuard(
            String fault, String caller, String guard, boolean result, String testClass, String test, String complaint)
            throws Exception {
        Mutant mutant = new Mutant(caller, guard, result);
        Class<?> type = mutant.loadClass("io.kvbridge.store." + testClass);
        Constructor<?> constructor = type.getDeclaredConstructor();
        Method method = type.getDeclaredMethod(test);
        constructor.setAccessible(true);
        method.setAccessible(true);
        Object instance = constructor.newInstance();
        try (AutoCloseable _ = instance instanceof AutoCloseable closeable ? closeable : null) {
            Throwable failure = assertThrows(InvocationTargetException.class, () -> method.invoke(instance), fault)
                    .getCause();
            assertTrue(
                    mutant.changed(),
                    caller + " does not call " + guard + ": point this control at the guard's new place");
            assertTrue(String.valueOf(failure.getMessage()).contains(complaint), failure::toString);
        }
    }
}
