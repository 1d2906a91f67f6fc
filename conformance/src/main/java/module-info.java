import org.jspecify.annotations.NullMarked;

/** The contract suite that every path and device passes. It serves kvbridge's own tools, and is not API. */
@NullMarked
module io.kvbridge.conformance {
    requires transitive io.kvbridge;
    requires jdk.management;

    exports io.kvbridge.conformance to
            io.kvbridge.cli,
            io.kvbridge.hwprofiles;
    exports io.kvbridge.conformance.worker to
            io.kvbridge.hwprofiles;
}
