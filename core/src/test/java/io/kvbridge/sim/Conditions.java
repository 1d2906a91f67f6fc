package io.kvbridge.sim;

import io.kvbridge.Settings;
import java.time.Duration;
import java.util.List;

/** What one schedule's machines are like. Sizes are tiny and times short, so that every boundary is met. */
final class Conditions {
    static final int BLOCKS_PER_POOL = 12;
    static final long FORCE_AFTER_NANOS = World.MILLIS;
    static final long DRAIN_NANOS = 8 * World.MILLIS;

    /** Nothing goes wrong, so everything must succeed. Frames may still be repeated. */
    final boolean calm;

    final boolean repeatsFrames;
    final boolean hasPipe;
    final boolean hasPuller;
    final boolean pullerStopsReaders;
    /** Whether reads go on while their process is frozen, as a NIC's do. */
    final boolean pullsInHardware;

    final boolean pullerReadsHostMemory;
    final boolean pullerRegistersGpuMemory;
    /** It reports success and moves nothing, which only the probe can find out. */
    final boolean pullerIsBlind;

    final boolean quarantinesUnstoppedReaders;
    final int gpuPercent;
    final int planes;
    final int blockBytes;
    final int pipeMinRunBytes;
    final int pullerMinRunBytes;
    final int wireBytes;
    final long graceNanos;

    Conditions(World world) {
        calm = world.chance(15);
        repeatsFrames = world.chance(35);
        hasPuller = world.chance(60);
        hasPipe = !hasPuller || world.chance(40);
        pullerStopsReaders = world.chance(45);
        pullsInHardware = world.chance(50);
        pullerReadsHostMemory = !hasPipe || world.chance(80);
        pullerRegistersGpuMemory = !pullerReadsHostMemory || world.chance(50);
        pullerIsBlind = hasPipe && world.chance(10);
        quarantinesUnstoppedReaders = world.chance(15);
        gpuPercent = pullerReadsHostMemory ? world.oneOf(List.of(0, 30, 70)) : 80;
        planes = world.between(1, 3);
        blockBytes = world.oneOf(List.of(8, 12, 24));
        pipeMinRunBytes = world.oneOf(List.of(1, 1, 10, 1000));
        pullerMinRunBytes = world.oneOf(List.of(1, 100, 100));
        wireBytes = world.oneOf(List.of(48, 200, 4096, 4096));
        graceNanos = world.oneOf(List.of(0L, 100 * World.MICROS, 2 * World.MILLIS));
    }

    /** One bridge's settings, which need not be its peers'. */
    Settings settings(World world) {
        return Settings.defaults()
                .grace(Duration.ofNanos(graceNanos))
                .drainTimeout(Duration.ofNanos(DRAIN_NANOS))
                .option("window-bytes", Integer.toString(world.between(16, 64)))
                .option("staging-windows", Integer.toString(world.between(1, 6)))
                .option("bulk-pipes", Integer.toString(world.between(1, 2)))
                .option("force-after-millis", Long.toString(FORCE_AFTER_NANOS / World.MILLIS))
                .option("peer-timeout-millis", "24")
                .option("probe-timeout-millis", "12")
                .option("max-retries", calm || world.chance(70) ? "3" : "0")
                .option("quarantine-unstopped-readers", Boolean.toString(quarantinesUnstoppedReaders));
    }

    /** Whether a source may have to do without the proof that its reader has stopped. */
    boolean readersCanOutliveLinks() {
        return hasPuller && !pullerStopsReaders && !calm;
    }
}
