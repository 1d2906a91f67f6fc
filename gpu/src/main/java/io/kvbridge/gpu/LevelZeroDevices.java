package io.kvbridge.gpu;

import io.kvbridge.gpu.device.GpuProvider;
import io.kvbridge.gpu.levelzero.LevelZero;

/** Intel's GPUs. */
public final class LevelZeroDevices extends GpuProvider {
    public LevelZeroDevices() {
        super(new LevelZero());
    }
}
