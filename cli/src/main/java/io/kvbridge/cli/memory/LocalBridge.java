package io.kvbridge.cli.memory;

import com.sun.management.OperatingSystemMXBean;
import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.UnavailableException;
import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;

/** This process's bridge, and the GPUs that it has opened, which must outlive it. */
public final class LocalBridge implements AutoCloseable {
    private final Bridge bridge;
    private final Map<Placement, Gpu> gpus = new HashMap<>();

    /** Starts a bridge. Bad settings and a port in use are usage errors. */
    public LocalBridge(Settings settings) {
        try {
            bridge = Bridge.start(settings);
        } catch (UnavailableException e) {
            throw Failure.of(e);
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    /** This machine's memory, or its container's limit. */
    public static long hostBytes() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    }

    public Bridge bridge() {
        return bridge;
    }

    /** Opens the device if it is a GPU, and says whether its driver is a test double. */
    public boolean simulated(Placement placement) {
        return !placement.onHost() && gpu(placement).simulated();
    }

    public Pool allocate(Placement placement, int planes, long blockBytes, int blocks) {
        try {
            return placement.onHost()
                    ? bridge.allocate(planes, blockBytes, blocks)
                    : bridge.allocate(gpu(placement), planes, blockBytes, blocks);
        } catch (OutOfMemoryError | IllegalArgumentException | IllegalStateException | UncheckedIOException e) {
            throw Failure.usage("cannot allocate " + ByteSize.show(planes * blockBytes * blocks) + " on " + placement
                    + ": " + e.getMessage() + "; lower --pool-bytes");
        }
    }

    private synchronized Gpu gpu(Placement placement) {
        return gpus.computeIfAbsent(placement, _ -> {
            try {
                return Gpu.open(placement.kind(), placement.index());
            } catch (UnavailableException e) {
                throw Failure.unavailable(placement.kind() + ": " + e.getMessage());
            }
        });
    }

    @Override
    public synchronized void close() {
        bridge.close();
        // An unhealthy bridge may still have copies running on a GPU, so the GPU stays open until the process ends.
        if (bridge.healthy()) {
            gpus.values().forEach(Gpu::close);
        }
    }
}
