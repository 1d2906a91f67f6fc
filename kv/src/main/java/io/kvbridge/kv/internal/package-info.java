/**
 * The arithmetic of a handoff, with no memory and no network. A {@link io.kvbridge.kv.internal.RankShape} says where
 * each value lies in one rank's blocks. {@link io.kvbridge.kv.internal.Sources} picks the ranks that have what another
 * needs, and a {@link io.kvbridge.kv.internal.Route} turns a range of tokens into the copies between two of them.
 */
package io.kvbridge.kv.internal;
