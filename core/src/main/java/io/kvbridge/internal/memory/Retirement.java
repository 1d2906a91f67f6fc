package io.kvbridge.internal.memory;

import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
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

    private Retirement(Operations operations, String what) {
        super(operations);
        this.what = what;
    }

    static Retirement start(Operations operations, String what, List<? extends Withdrawable> memories) {
        Retirement retirement = new Retirement(operations, what);
        retirement.enlist();
        for (Withdrawable memory : memories) {
            retirement.retain();
            memory.withdraw(retirement::release);
        }
        retirement.succeed();
        return retirement;
    }

    @Override
    protected void stop(Result result) {}

    @Override
    protected boolean isSource() {
        return true;
    }

    @Override
    protected String kind() {
        return "retirement";
    }

    @Override
    protected String waitingFor() {
        return "its readers and writers to stop";
    }

    @Override
    public String toString() {
        return "the retirement of " + what;
    }
}
