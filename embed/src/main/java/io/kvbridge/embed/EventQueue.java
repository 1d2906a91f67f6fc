package io.kvbridge.embed;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Events that the host collects on its own threads. Java never calls the host, so no host lock can stall a bridge. */
final class EventQueue {
    static final long EVENT_BYTES = 2 * Long.BYTES;

    private record Event(long tag, long value) {}

    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    void add(long tag, long value) {
        events.add(new Event(tag, value));
    }

    int size() {
        return events.size();
    }

    /** Waits for the first event, and returns how many it wrote. */
    long take(MemorySegment to, long nanos) throws InterruptedException {
        long capacity = to.byteSize() / EVENT_BYTES;
        long taken = 0;
        while (taken < capacity) {
            Event event = taken == 0 ? events.poll(nanos, TimeUnit.NANOSECONDS) : events.poll();
            if (event == null) {
                break;
            }
            to.setAtIndex(JAVA_LONG, 2 * taken, event.tag());
            to.setAtIndex(JAVA_LONG, 2 * taken + 1, event.value());
            taken++;
        }
        return taken;
    }
}
