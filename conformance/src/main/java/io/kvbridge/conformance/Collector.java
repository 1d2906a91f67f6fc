package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.Shortages;
import java.util.Locale;

/** The garbage collector of a {@link ShortageSoak}'s workers. Their heaps are small, so that filling one is cheap. */
enum Collector {
    SERIAL("-XX:+UseSerialGC", 20),
    G1("-XX:+UseG1GC", 24),
    Z("-XX:+UseZGC", 40);

    private final String flag;
    private final int heapMebibytes;

    Collector(String flag, int heapMebibytes) {
        this.flag = flag;
        this.heapMebibytes = heapMebibytes;
    }

    /** The subject, with workers that use this collector and can run short. */
    Subject applyTo(Subject subject) {
        return subject.jvmFlags(Shortages.JVM_FLAGS.toArray(String[]::new))
                .jvmFlags("-XX:-UseSerialGC", flag, "-Xms" + heapMebibytes + "m", "-Xmx" + heapMebibytes + "m");
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
