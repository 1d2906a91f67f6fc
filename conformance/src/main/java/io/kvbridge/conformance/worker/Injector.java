package io.kvbridge.conformance.worker;

import java.time.Duration;
import java.util.List;

/** Makes one call between a bridge's core and a transport or device throw, as it would in a shortage. */
public interface Injector {
    /** The name of the call that cancels a read or a device's copy. */
    String CANCEL = "cancel";

    /** Every call that can be made to throw, such as {@code Pipe.read}. */
    static List<String> calls() {
        return InjectorImpl.calls();
    }

    /** Whether a call declares {@code IOException}, and so can be made to throw one. */
    static boolean declaresIo(String call) {
        return InjectorImpl.declaresIo(call);
    }

    /**
     * Makes a call throw once.
     *
     * @param skip how many such calls pass first
     * @param afterEffect whether the real call runs first. What it returned is then closed, as a call that fails late
     *     must do itself.
     * @param ioException whether it throws the {@code IOException} of a descriptor shortage, or an {@code
     *     OutOfMemoryError}
     */
    void arm(String call, int skip, boolean afterEffect, boolean ioException);

    /** Makes the next such call wait this long before it runs. */
    void delay(String call, Duration delay);

    /** Whether the call that {@link #arm} or {@link #delay} named has come. */
    boolean hit();

    /**
     * Stops injecting, and supplies the proof that a call which threw before its effect has withheld: a close or a cancel
     * that was not tried again runs now, and work that never started is reported as failed and stopped.
     */
    void disarm();

    /** How often each of {@link #calls} has been made, in the same order. */
    int[] counts();
}
