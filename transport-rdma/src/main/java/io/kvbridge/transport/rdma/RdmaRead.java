package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.transport.rdma.verbs.ReadChain;
import java.net.ProtocolException;

/** One pull: what is left to post, what is in flight, and the one report of its end. One thread at a time touches it. */
final class RdmaRead {
    final RegionCursor source;
    final RegionCursor destination;

    private final RunPairs runs;
    private final BlockReads blocks;
    private final Memory memory;
    private final Completion completion;
    private int chainsInFlight;
    private boolean touchedMemory;
    private boolean failed;
    private boolean stopped;

    RdmaRead(RunPairs runs, RegionTable source, RdmaRegistration destination, Completion completion) {
        this.runs = runs;
        this.source = new RegionCursor(source);
        this.destination = new RegionCursor(destination.localKeys());
        this.blocks = new BlockReads(runs, this.source, this.destination);
        this.memory = destination.memory();
        this.completion = completion;
    }

    long bytes() {
        return runs.bytes();
    }

    long bytesToPost() {
        return failed ? 0 : runs.remaining();
    }

    boolean inFlight() {
        return chainsInFlight > 0;
    }

    /**
     * Writes the next reads into a chain, until they reach {@code chainBytes} or the send queue's longest chain. No read
     * crosses from one region into the next.
     *
     * @return how many there are
     */
    int fill(ReadChain chain, SendQueue sendQueue, long chainBytes, int readBytes) throws ProtocolException {
        source.use(sendQueue.peer.nic());
        destination.use(sendQueue.rail.endpoint().nic());
        long longestRead = Math.min(readBytes, sendQueue.rail.maxMessageBytes());
        long stopAt = Math.max(0, runs.remaining() - chainBytes);
        int room = sendQueue.longestChain();
        int count = 0;
        while (count < room && runs.remaining() > stopAt) {
            int added = runs.blockBytes() <= longestRead
                    ? blocks.add(chain, count, room - count, runs.remaining() - stopAt)
                    : 0;
            if (added > 0) {
                count += added;
            } else {
                addRun(chain, count++, longestRead);
            }
        }
        return count;
    }

    private void addRun(ReadChain chain, int index, long longestRead) throws ProtocolException {
        runs.next(longestRead);
        long inRegions = Math.min(source.moveTo(runs.fromAddress()), destination.moveTo(runs.toAddress()));
        if (inRegions < runs.length()) {
            runs.shorten(inRegions);
        }
        chain.setShape(index, index + 1, source.key(), destination.key(), (int) runs.length());
        chain.setAddresses(index, runs.fromAddress(), runs.toAddress());
    }

    void chainPosted() {
        chainsInFlight++;
        touchedMemory = true;
    }

    void chainCompleted() {
        chainsInFlight--;
    }

    /** Posts no more of it. This proves nothing. */
    void fail(String cause) {
        if (!failed && !stopped) {
            failed = true;
            completion.failed(cause);
        }
    }

    /** Gives the proof. Call it once every chain has completed, or the queue pairs are reset. If it throws, call it again. */
    void stop() {
        if (stopped) {
            return;
        }
        if (touchedMemory && !memory.onHost()) {
            // A completion reaches the CPU by another way than the data takes to the GPU, and may be there first.
            memory.device().flushRdmaWrites(completion);
        } else {
            completion.stopped();
        }
        stopped = true;
    }
}
