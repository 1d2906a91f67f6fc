import org.jspecify.annotations.NullMarked;

/** Bytes between processes of one Linux host. It needs {@code --enable-native-access}. */
@NullMarked
module io.kvbridge.transport.local {
    requires transitive io.kvbridge;
    requires io.kvbridge.bindings;

    provides io.kvbridge.spi.TransportProvider with
            io.kvbridge.transport.local.CmaProvider,
            io.kvbridge.transport.local.RingProvider,
            io.kvbridge.transport.local.SharedPoolProvider;
}
