package io.kvbridge.store.internal.disk;

/** One entry's place. */
record Slot(Segment segment, int number) {
    long position() {
        return number * segment.entryBytes;
    }
}
