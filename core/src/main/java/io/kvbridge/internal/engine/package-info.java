/**
 * The protocol. A copy goes from {@code TransferOp} to {@code CopyOp}, which has {@code PathChooser} find a {@code
 * Route} and starts an {@code Attempt} on it; at the owner, {@code AcceptedLink} hands it to its {@code Admission},
 * which starts the attempt's other end. Everything runs under the monitor, and nothing here blocks unless it says so.
 */
package io.kvbridge.internal.engine;
