package io.kvbridge.transport.nixl.internal;

import static io.kvbridge.bindings.generated.nixl.nixl_h.*;
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.transport.nixl.NixlNotification;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Queue;

/** An agent's notifications. */
final class Notifications {
    private static final String RECEIVE = "collect notifications";

    private static final class Received implements NixlNotification {
        private final String sender;
        private final byte[] message;

        Received(String sender, byte[] message) {
            this.sender = sender;
            this.message = message;
        }

        @Override
        public String sender() {
            return sender;
        }

        @Override
        public byte[] message() {
            return message.clone();
        }

        @Override
        public String toString() {
            return "a NIXL notification of " + message.length + " bytes";
        }
    }

    private Notifications() {}

    static void send(Agent agent, String peer, byte[] message) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, message);
            Status.check(
                    nixl_capi_gen_notif(agent.handle(), arena.allocateFrom(peer), bytes, message.length, NULL),
                    "notify the peer, which may be gone");
        }
    }

    /** Moves those that have arrived to a queue, each sender's in order. */
    static void collect(Agent agent, Queue<NixlNotification> queue) throws IOException {
        // NIXL hands each one out once, so copying them must outlast a shortage.
        Shortage.Step<MemorySegment, IOException> copy = map -> queue.addAll(contents(map));
        MemorySegment map = Status.pointer(RECEIVE, out -> nixl_capi_create_notif_map(out));
        try {
            Status.check(nixl_capi_get_notifs(agent.handle(), map, NULL), RECEIVE);
            Shortage.outlast(map, copy);
        } finally {
            nixl_capi_destroy_notif_map(map);
        }
    }

    private static Queue<NixlNotification> contents(MemorySegment map) throws IOException {
        Queue<NixlNotification> all = new ArrayDeque<>();
        long senders = Status.size(RECEIVE, out -> nixl_capi_notif_map_size(map, out));
        for (long i = 0; i < senders; i++) {
            long index = i;
            collectFrom(Status.pointer(RECEIVE, out -> nixl_capi_notif_map_get_agent_at(map, index, out)), map, all);
        }
        return all;
    }

    private static void collectFrom(MemorySegment sender, MemorySegment map, Queue<NixlNotification> queue)
            throws IOException {
        long messages = Status.size(RECEIVE, out -> nixl_capi_notif_map_get_notifs_size(map, sender, out));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocate(JAVA_LONG);
            for (long i = 0; i < messages; i++) {
                long index = i;
                MemorySegment message =
                        Status.pointer(RECEIVE, out -> nixl_capi_notif_map_get_notif(map, sender, index, out, bytes));
                queue.add(new Received(
                        Libc.text(sender.address()),
                        message.reinterpret(bytes.get(JAVA_LONG, 0)).toArray(JAVA_BYTE)));
            }
        }
    }
}
