package io.kvbridge.gpu;

import io.kvbridge.gpu.ipc.IpcProvider;
import io.kvbridge.gpu.levelzero.LevelZero;

/** The path {@code local/level-zero-ipc}. */
public final class LevelZeroIpc extends IpcProvider {
    public LevelZeroIpc() {
        super(new LevelZero());
    }
}
