import org.jspecify.annotations.NullMarked;

/** What {@code DiskTier.ioUring(true)} needs. Put it on the path; there is nothing to call. */
@NullMarked
module io.kvbridge.store.uring {
    requires io.kvbridge.bindings;
    requires io.kvbridge.store;
    requires org.slf4j;

    provides io.kvbridge.store.spi.DiskIo.Provider with
            io.kvbridge.store.uring.UringProvider;
}
