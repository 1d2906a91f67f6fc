package io.kvbridge.spi;

import java.io.IOException;
import java.util.function.Consumer;

/**
 * A path on which the destination reads the source's memory by itself. It never writes to a peer.
 *
 * <p>The core exchanges addresses and keys, probes each session by pulling a fresh random value, asks the source to
 * confirm, retries on a fresh session, packs runs that are too short, and stages GPU memory that cannot be registered.
 * Calls marked "may block" come on a worker thread. The others come one at a time and in order, on any thread, and must only hand the work to the puller's own thread.
 *
 * <p>Any call may throw when the process runs short. A {@code pull} that throws is no proof that nothing moves, so it should
 * report through its completion where it can. A cancel, {@code forget} or {@code close} that throws is called again. Only
 * {@code UnavailableException} turns a path off for good. The core's callbacks never throw, and need no heap.
 */
public non-sealed interface Puller extends Transport {
    /**
     * Makes memory readable by peers, and usable as a destination. It is called once for each pool or staging area, and
     * may block.
     *
     * @throws IOException naming the cause and the fix
     */
    Registration register(Memory memory) throws IOException;

    /**
     * Makes one end of a one-way session with a peer. It may block.
     *
     * @param reads whether this end is the destination
     * @param broken to be called with the cause, from any thread, when the core should close and replace the session
     */
    Session open(boolean reads, Consumer<String> broken) throws IOException;

    /** Memory in runs shorter than this goes through a staging buffer, on either side. */
    long minRunBytes();

    /** Whether {@link #register} gives every page its memory. */
    default boolean pinsMemory() {
        return true;
    }

    /** False if it reads GPU memory alone. It is then probed on a GPU, and nothing is staged for it. */
    default boolean readsHostMemory() {
        return true;
    }

    /** Memory that a puller has registered. */
    interface Registration extends AutoCloseable {
        /** What a peer needs besides addresses in order to read it. It goes with every offer, so keep it short. */
        byte[] key();

        /** How it was registered, if an outcome's path should say so: {@code dma-buf}. Otherwise empty. */
        default String method() {
            return "";
        }

        /** Why peers cannot read it, if it serves only as a destination. Otherwise empty. */
        default String unreadable() {
            return "";
        }

        /** Called once nothing can touch the memory any more. It may block. */
        @Override
        void close();
    }

    /** One direction of reads between two bridges. It is never reused once closed. */
    interface Session {
        /** What the other end needs for {@link #connect}. It may block. */
        byte[] address() throws IOException;

        /** Takes the other end's address. It may block, and throws {@code UnavailableException} if it never can. */
        void connect(byte[] peerAddress) throws IOException;

        /**
         * Starts to read. The addresses that {@code runs} gives as "from" are the peer's, under {@code peerKey}.
         *
         * @return what to run to stop posting this pull and drain it; if that stalls, the core closes the session
         */
        Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion);

        /** Says that the peer has withdrawn the memory with this key, so that a mapping of it can be dropped. */
        default void forget(byte[] peerKey) {}

        /** Whether closing the source's end stops the peer's reads. */
        boolean stopsReaders();

        /**
         * Forces this end's pulls to stop, completing each of them once that is proven, and frees the session.
         *
         * @param readersStopped to be run on the source's end once it is proven that the peer cannot read any more:
         *     because this stopped it, or because its process is gone. It may never be.
         */
        void close(Runnable readersStopped);
    }
}
