package io.kvbridge.internal.net;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

class CallbackThreadsTest {
    @Test
    void callbacksRunOnceEachWhileTheSchedulerOfVirtualThreadsIsStuck() {
        List<Runnable> queued = new ArrayList<>();
        List<Integer> ran = new ArrayList<>();
        Executor stuck = task -> {
            queued.add(task);
            if (queued.size() == 2) {
                throw new OutOfMemoryError("unable to create native thread");
            }
        };
        CallbackThreads threads = new CallbackThreads(stuck, Runnable::run);
        for (int callback : List.of(1, 2, 3)) {
            threads.execute(() -> ran.add(callback));
        }
        assertEquals(List.of(1, 2, 3), ran);

        queued.forEach(Runnable::run);
        threads.execute(() -> ran.add(4));
        assertEquals(List.of(1, 2, 3), ran);
        queued.getLast().run();
        assertEquals(List.of(1, 2, 3, 4), ran);
    }
}
