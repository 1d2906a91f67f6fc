/**
 * The kvbridge API. When a block comes back to its owner, no transfer can write to it any more; when a transfer
 * succeeds, every byte arrived and was the granted data.
 *
 * <p>A process starts a {@link io.kvbridge.Bridge} and gives it memory as a {@link io.kvbridge.Pool}. It holds some
 * blocks with a {@link io.kvbridge.Lease}, and offers a {@link io.kvbridge.View} of them in a {@link io.kvbridge.Grant}.
 * The other process gets the grant's {@link io.kvbridge.Ticket}, and reads into a view of its own.
 *
 * <h2>Memory</h2>
 *
 * <table>
 * <caption>When memory is the caller's again</caption>
 * <tr><th>To<th>Wait for
 * <tr><td>Use, or recompute, what a copy was filling<td>{@link io.kvbridge.Operation#await}, {@code poll} or
 *     {@code settled}
 * <tr><td>Give blocks back to the engine's allocator<td>{@link io.kvbridge.Lease#released}
 * <tr><td>Free adopted memory<td>{@link io.kvbridge.Pool#retire} to settle, or {@link io.kvbridge.Bridge#close} to leave
 *     the bridge {@linkplain io.kvbridge.Bridge#healthy healthy}
 * </table>
 *
 * <p>Arrays and collections are copied, so the caller may reuse them as soon as a call returns.
 *
 * <h2>Threads</h2>
 *
 * <p>Any thread may call any method, virtual threads too. A method returns at once unless it says that it waits or
 * blocks. Hooks, and actions on a stage, run on the {@linkplain io.kvbridge.Settings#callbackExecutor callback executor}
 * in no fixed order, and never on an I/O thread. An action added to a stage that is already complete runs in the call
 * that adds it. No stage completes exceptionally, and callers cannot complete one.
 *
 * <h2>Errors and later versions</h2>
 *
 * <p>Misuse throws; trouble with a peer, a path or capacity is an {@link io.kvbridge.Outcome}. The interfaces here are
 * for calling, not for implementing: a bridge takes only the library's own instances, and later versions add methods.
 * What {@code toString} gives is for people, and may change.
 */
package io.kvbridge;
