package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Driver;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The streams that wait for the engine's events. A stream's wait takes the event as it stands at that moment, so
 * the engine may record it again or destroy it at once.
 *
 * <p>A GPU has eight hardware queues by default, and a stream that waits blocks the others on its queue. So
 * there are only three of these, beside the four that copy. When all are waiting, a gate opens only after an
 * earlier one.
 */
final class WaitingStreams implements AutoCloseable {
    private final @Nullable MemorySegment[] streams = new MemorySegment[3];
    private int turn;

    /** Returns an event of our own that follows the engine's. */
    synchronized Driver.Event after(MemorySegment event) throws IOException {
        int index = choose();
        MemorySegment stream = streams[index];
        if (stream == null) {
            stream = CudaStream.create(0);
            streams[index] = stream;
        }
        try {
            check(cuStreamWaitEvent(stream, event, 0), "cuStreamWaitEvent");
            return CudaEvent.after(stream);
        } catch (IOException e) {
            // An event that was recorded in a capture draws the stream into that capture.
            destroy(index);
            throw e;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        for (int index = 0; index < streams.length; index++) {
            destroy(index);
        }
    }

    private int choose() {
        for (int index = 0; index < streams.length; index++) {
            MemorySegment stream = streams[index];
            if (stream == null || cuStreamQuery(stream) == CUDA_SUCCESS()) {
                return index;
            }
        }
        turn = (turn + 1) % streams.length;
        return turn;
    }

    private void destroy(int index) throws IOException {
        MemorySegment stream = streams[index];
        streams[index] = null;
        if (stream != null) {
            CudaStream.destroy(stream);
        }
    }
}
