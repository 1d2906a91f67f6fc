import org.jspecify.annotations.NullMarked;

/** jextract's output, and the loading that must come before it is touched. Nothing here is public API. */
@NullMarked
module io.kvbridge.bindings {
    requires static transitive org.jspecify;

    exports io.kvbridge.bindings to
            io.kvbridge.gpu,
            io.kvbridge.transport.nixl,
            io.kvbridge.transport.rdma;
    exports io.kvbridge.bindings.generated.cuda to
            io.kvbridge.gpu;
    exports io.kvbridge.bindings.generated.ze to
            io.kvbridge.gpu;
    exports io.kvbridge.bindings.generated.verbs to
            io.kvbridge.transport.rdma;
    exports io.kvbridge.bindings.generated.nixl to
            io.kvbridge.transport.nixl;
}
