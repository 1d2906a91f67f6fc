/** Entries whose bytes can be checked, and real servers on loopback, for tests and benchmarks. */
@NullMarked
package io.kvbridge.store.testing;

import org.jspecify.annotations.NullMarked;
