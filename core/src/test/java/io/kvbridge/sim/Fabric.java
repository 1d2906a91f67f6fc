package io.kvbridge.sim;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** What the pullers of all processes share: sessions and registrations by their numbers. */
final class Fabric {
    final List<SimSession> sessions = new ArrayList<>();
    /** Set for the keys that are registered now. */
    final BitSet keys = new BitSet();

    private final World world;
    private int lastKey;

    Fabric(World world) {
        this.world = world;
    }

    static byte[] encode(int number) {
        return ByteBuffer.allocate(Integer.BYTES).putInt(number).array();
    }

    static int decode(byte[] bytes) {
        return ByteBuffer.wrap(bytes).getInt();
    }

    int register() {
        keys.set(++lastKey);
        return lastKey;
    }

    /** The process is gone, which is the proof that it reads no more. */
    void exited(Node node) {
        world.say(node, "has exited");
        sessions.forEach(session -> session.exited(node));
    }
}
