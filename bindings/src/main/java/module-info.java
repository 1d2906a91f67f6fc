import org.jspecify.annotations.NullMarked;

/** What the native paths share: jextract's output, its loading, the C library, and threads that outlast a shortage. Nothing here is public API. */
@NullMarked
module io.kvbridge.bindings {
    requires io.kvbridge;
    requires org.slf4j;
    requires static transitive org.jspecify;

    exports io.kvbridge.bindings.threads to
            io.kvbridge.gpu,
            io.kvbridge.transport.local,
            io.kvbridge.transport.nixl,
            io.kvbridge.transport.rdma;
    exports io.kvbridge.bindings to
            io.kvbridge.gpu,
            io.kvbridge.store.uring,
            io.kvbridge.transport.local,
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
    exports io.kvbridge.bindings.generated.uring to
            io.kvbridge.store.uring;
}
