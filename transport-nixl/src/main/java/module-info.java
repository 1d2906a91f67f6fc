import org.jspecify.annotations.NullMarked;

/** The {@code nixl} path between bridges, and {@link io.kvbridge.transport.nixl.NixlAgent} for peers that are no bridge. */
@NullMarked
module io.kvbridge.transport.nixl {
    requires transitive io.kvbridge;
    requires io.kvbridge.bindings;
    requires org.slf4j;

    exports io.kvbridge.transport.nixl;

    provides io.kvbridge.spi.TransportProvider with
            io.kvbridge.transport.nixl.internal.NixlProvider;
}
