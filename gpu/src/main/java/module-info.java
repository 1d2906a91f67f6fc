import org.jspecify.annotations.NullMarked;

/** GPU memory on CUDA and Level Zero. It has no API of its own: start at {@code io.kvbridge.Gpu}. */
@NullMarked
module io.kvbridge.gpu {
    requires io.kvbridge;
    requires io.kvbridge.bindings;
    requires org.slf4j;

    exports io.kvbridge.gpu.qualify to
            io.kvbridge.hwprofiles;

    provides io.kvbridge.spi.DeviceProvider with
            io.kvbridge.gpu.CudaDevices,
            io.kvbridge.gpu.LevelZeroDevices;
    provides io.kvbridge.spi.TransportProvider with
            io.kvbridge.gpu.CudaIpc,
            io.kvbridge.gpu.LevelZeroIpc;
}
