/** A bridge's start-up, the entrance of its API, and its shutdown. */
package io.kvbridge.internal.bridge;
