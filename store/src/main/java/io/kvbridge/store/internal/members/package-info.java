/** Ways to know a store's nodes that need no other module. */
@NullMarked
package io.kvbridge.store.internal.members;

import org.jspecify.annotations.NullMarked;
