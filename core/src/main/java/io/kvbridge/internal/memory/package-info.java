/** Pools, leases and views; the regions of memory under them; and the staging memory that copies borrow. */
package io.kvbridge.internal.memory;
