/**
 * The connector kit. A {@link io.kvbridge.kv.ModelGeometry} says what a model caches, a
 * {@link io.kvbridge.kv.CacheLayout} how an engine stores that, and a {@link io.kvbridge.kv.Shard} which of it one rank
 * holds. A rank's {@link io.kvbridge.kv.KvCache} gives each request its {@link io.kvbridge.kv.Slots}, and a
 * {@link io.kvbridge.kv.Handoff} moves them from the prefill ranks to the decode ranks.
 *
 * <p>The rules of {@link io.kvbridge} on memory, threads and later versions hold here too, except that the functional
 * interfaces are for engines to implement. Only slots hold blocks, and
 * only they need closing. Misuse and bad input throw {@link java.lang.IllegalArgumentException} with the cause; trouble
 * with a peer is an {@link io.kvbridge.Outcome}.
 */
package io.kvbridge.kv;
