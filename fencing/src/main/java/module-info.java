import org.jspecify.annotations.NullMarked;

/** Who may touch which bytes, and when they are free. No I/O and no threads: callers lock, and pass the time in. */
@NullMarked
module io.kvbridge.fencing {
    requires static org.jspecify;

    exports io.kvbridge.fencing to
            io.kvbridge;
}
