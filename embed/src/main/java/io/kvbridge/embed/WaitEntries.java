package io.kvbridge.embed;

import io.kvbridge.Operation;
import io.kvbridge.kv.CompletionQueue;
import java.util.List;

/** Entries that wait, and that collect events. */
final class WaitEntries {
    private WaitEntries() {}

    static long waitFor(long pending, long nanos) throws Throwable {
        return Handles.get(pending, Pending.class)
                .await(Arguments.duration(nanos).toNanos());
    }

    static long cancel(long operation) {
        Handles.get(operation, Operation.class).cancel();
        return 0;
    }

    static long verdict(long operation) {
        return Pending.add(Handles.get(operation, Operation.class).verdict());
    }

    static long queueNew() {
        return Handles.add(new EventQueue());
    }

    static long queueWatch(long queue, long pending, long tag) {
        EventQueue events = Handles.get(queue, EventQueue.class);
        Handles.get(pending, Pending.class).whenEnded(state -> events.add(tag, state));
        return 0;
    }

    static long queueTake(long queue, long events, long capacity, long nanos) throws InterruptedException {
        return Handles.get(queue, EventQueue.class)
                .take(
                        Arguments.array(events, capacity, EventQueue.EVENT_BYTES),
                        Arguments.duration(nanos).toNanos());
    }

    static long completionsNew() {
        return Handles.add(new CompletionQueue());
    }

    static long completionsWatch(long queue, long id, long operation) {
        Handles.get(queue, CompletionQueue.class).watch(id, Handles.get(operation, Operation.class));
        return 0;
    }

    static long completionsPoll(long handle, long nanos) {
        CompletionQueue queue = Handles.get(handle, CompletionQueue.class);
        List<CompletionQueue.Event> events = nanos == 0 ? queue.poll() : queue.poll(Arguments.duration(nanos));
        return events.isEmpty()
                ? 0
                : Handles.addJson(events.stream().map(Descriptions::completion).toList());
    }

    static long completionsPending(long queue) {
        return Handles.get(queue, CompletionQueue.class).pending();
    }

    static long logTo(long queue, long tag, long lowestLevel) {
        Logs.sendTo(Handles.get(queue, EventQueue.class), tag, lowestLevel);
        return 0;
    }
}
