import org.jspecify.annotations.NullMarked;

/** A prefix cache that engines share. */
@NullMarked
module io.kvbridge.store {
    requires transitive io.kvbridge.kv;
    requires jdk.unsupported;
    requires org.slf4j;

    exports io.kvbridge.store;
    exports io.kvbridge.store.spi to
            io.kvbridge.store.etcd,
            io.kvbridge.store.s3,
            io.kvbridge.store.uring;

    uses io.kvbridge.store.spi.DiskIo.Provider;
}
