/**
 * Members in etcd: each node holds a lease, and everyone watches. Start at {@link io.kvbridge.store.etcd.Etcd}.
 */
@NullMarked
package io.kvbridge.store.etcd;

import org.jspecify.annotations.NullMarked;
