/**
 * The kvbridge API. When a block comes back to its owner, no transfer can write to it any more; when a transfer
 * succeeds, every byte arrived and was the granted data.
 *
 * <p>Any thread may call any method, virtual threads too. Misuse throws; trouble with a peer, a path or capacity is an
 * {@link io.kvbridge.Outcome}. Stages and hooks run on the callback executor, never on an I/O thread. The interfaces
 * here are for calling, not for implementing: later versions add methods to them.
 */
package io.kvbridge;
