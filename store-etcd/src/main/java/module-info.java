import org.jspecify.annotations.NullMarked;

/** A store's members, kept in etcd. */
@NullMarked
module io.kvbridge.store.etcd {
    requires transitive io.kvbridge.store;
    requires org.slf4j;
    requires tools.jackson.databind;

    exports io.kvbridge.store.etcd;
}
