import org.jspecify.annotations.NullMarked;

/** Bytes over sockets. It is pure Java, and needs no JVM flag. */
@NullMarked
module io.kvbridge.transport.tcp {
    requires transitive io.kvbridge;

    provides io.kvbridge.spi.TransportProvider with
            io.kvbridge.transport.tcp.TcpProvider;
}
