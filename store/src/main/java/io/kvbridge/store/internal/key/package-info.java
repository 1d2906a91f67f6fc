/** How keys are made. Stored entries depend on every byte that is hashed here. */
@NullMarked
package io.kvbridge.store.internal.key;

import org.jspecify.annotations.NullMarked;
