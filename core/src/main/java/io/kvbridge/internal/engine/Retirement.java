package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Result;
import java.util.List;

/** The withdrawal of some memory. Its verdict is success from the start; what it waits for is proof. */
final class Retirement extends Op {
    private final String what;

    Retirement(Engine engine, String what, List<Region> regions) {
        super(engine);
        this.what = what;
        for (Region region : regions) {
            owe();
            region.whenWithdrawn(this::prove);
            region.withdraw();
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
