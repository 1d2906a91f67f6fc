/**
 * A prefix cache that engines share. A hit is the bytes that were put under that key, and anything that goes wrong is a
 * miss.
 */
@NullMarked
package io.kvbridge.store;

import org.jspecify.annotations.NullMarked;
