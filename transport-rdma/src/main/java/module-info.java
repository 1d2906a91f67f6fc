import org.jspecify.annotations.NullMarked;

/** The {@code rdma} path: one-sided reads over InfiniBand or RoCE. Put it on the path; there is nothing to call. */
@NullMarked
module io.kvbridge.transport.rdma {
    requires io.kvbridge;
    requires io.kvbridge.bindings;
    requires org.slf4j;

    provides io.kvbridge.spi.TransportProvider with
            io.kvbridge.transport.rdma.RdmaProvider;
}
