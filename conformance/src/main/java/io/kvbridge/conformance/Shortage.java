package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.Shortages;
import java.util.Locale;

/** What a worker runs short of. */
enum Shortage {
    /** Nothing runs out: a call of the SPI throws as if something had. */
    INJECTED(0),
    DESCRIPTORS(12),
    NATIVE_MEMORY(9),
    THREADS(8),
    HEAP(0);

    /** About how often {@link Shortages#ease} must be called before a bridge has all that it needs. */
    final int easings;

    Shortage(int easings) {
        this.easings = easings;
    }

    static Shortage[] real() {
        return new Shortage[] {DESCRIPTORS, NATIVE_MEMORY, THREADS, HEAP};
    }

    /** Starts a shortage that lasts until it is ended. A worker with no heap cannot answer, so the heap is not one. */
    void exhaust(Shortages worker) {
        switch (this) {
            case DESCRIPTORS -> worker.exhaustDescriptors();
            case NATIVE_MEMORY -> worker.exhaustNativeMemory();
            case THREADS -> worker.exhaustThreads();
            case HEAP, INJECTED -> throw new IllegalStateException("a shortage of the kind " + this + " does not last");
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
