package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Result;
import java.util.List;

/** The withdrawal of some memory. Its verdict is success from the start; what it waits for is proof. */
final class Retirement extends Op {
    /** Memory that a retirement waits for. */
    interface Withdrawable {
        /** Called once, when no new use can begin. {@code then} runs once the memory is unmapped. */
        void withdraw(Runnable then);
    }

    private final String what;

    Retirement(Engine engine, String what, List<? extends Withdrawable> memories) {
        super(engine);
        this.what = what;
        for (Withdrawable memory : memories) {
            owe();
            memory.withdraw(this::prove);
        }
        succeed();
    }

    @Override
    void stop(Result result) {}

    @Override
    boolean isSource() {
        return true;
    }

    @Override
    String kind() {
        return "retirement";
    }

    @Override
    String waitingFor() {
        return "its readers and writers to stop";
    }

    @Override
    public String toString() {
        return "the retirement of " + what;
    }
}
