/** The client's calls: which node to ask, and the copies that follow its answer. */
@NullMarked
package io.kvbridge.store.internal.client;

import org.jspecify.annotations.NullMarked;
