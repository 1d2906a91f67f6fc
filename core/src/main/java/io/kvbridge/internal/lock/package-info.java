/**
 * The bridge's lock, the work that is kept out from under it, and what happens when a step fails or the heap runs
 * short.
 */
package io.kvbridge.internal.lock;
