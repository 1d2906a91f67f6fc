import org.jspecify.annotations.NullMarked;

/** Dispatch and combine for a mixture of experts. It is an example to copy from, and is not API. */
@NullMarked
module io.kvbridge.experts {
    requires transitive io.kvbridge;

    exports io.kvbridge.experts;
}
