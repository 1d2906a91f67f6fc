package io.kvbridge.embed;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PendingTest {
    @Test
    void theHostHearsOfAnEndAlthoughTheHeapWasFullAtFirst() {
        CompletableFuture<Boolean> stage = new CompletableFuture<>();
        AtomicInteger shortages = new AtomicInteger(2);
        List<Long> heard = new ArrayList<>();
        Handles.get(Pending.add(stage), Pending.class).whenEnded(state -> {
            if (shortages.getAndDecrement() > 0) {
                throw new OutOfMemoryError("injected");
            }
            heard.add(state);
        });

        stage.complete(true);

        assertEquals(List.of(Pending.SUCCEEDED), heard);
    }
}
