import org.jspecify.annotations.NullMarked;

/** Test doubles of native libraries. For test scope only: no shipped artifact may contain it. */
@NullMarked
module io.kvbridge.doubles {
    requires transitive io.kvbridge;
    requires static transitive org.jspecify;

    exports io.kvbridge.doubles;
}
