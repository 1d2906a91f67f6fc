package io.kvbridge.transport.nixl;

/** A message from a NIXL agent. */
public interface NixlNotification {
    /** The name that the sender gives itself. Nothing authenticates it. */
    String sender();

    /** The bytes, as a fresh array. */
    byte[] message();
}
