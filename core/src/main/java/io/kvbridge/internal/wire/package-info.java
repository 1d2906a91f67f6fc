/** The bytes of the control protocol. {@code docs/protocol.md} describes them. */
package io.kvbridge.internal.wire;
