import org.jspecify.annotations.NullMarked;

/** Moves KV-cache blocks between processes. Start at {@link io.kvbridge.Bridge}. */
@NullMarked
module io.kvbridge {
    requires io.kvbridge.fencing;
    requires jdk.jfr;
    requires org.slf4j;
    requires static transitive org.jspecify;

    exports io.kvbridge;
    // For PemFiles alone, so that certificates for etcd are read just as those for peers.
    exports io.kvbridge.internal.io to
            io.kvbridge.store.etcd;
    exports io.kvbridge.spi to
            io.kvbridge.bindings,
            io.kvbridge.conformance,
            io.kvbridge.doubles,
            io.kvbridge.embed,
            io.kvbridge.gpu,
            io.kvbridge.kv,
            io.kvbridge.store,
            io.kvbridge.transport.local,
            io.kvbridge.transport.nixl,
            io.kvbridge.transport.rdma,
            io.kvbridge.transport.tcp;

    uses io.kvbridge.spi.DeviceProvider;
    uses io.kvbridge.spi.TransportProvider;
}
