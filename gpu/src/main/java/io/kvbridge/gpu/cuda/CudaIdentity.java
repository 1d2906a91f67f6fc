package io.kvbridge.gpu.cuda;

import static io.kvbridge.bindings.generated.cuda.cuda_h.*;
import static io.kvbridge.gpu.cuda.Cuda.check;

import io.kvbridge.gpu.driver.Output;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** Asks the driver what a device is. */
final class CudaIdentity {
    private static final int NVIDIA = 0x10de;
    private static final int TEXT_BYTES = 256;

    private CudaIdentity() {}

    static Map<String, String> of(CudaContext context) throws IOException {
        int device = context.device;
        String name = Output.ofText(
                TEXT_BYTES, answer -> check(cuDeviceGetName(answer, TEXT_BYTES, device), "cuDeviceGetName"));
        String pciAddress = Output.ofText(
                        TEXT_BYTES,
                        answer -> check(cuDeviceGetPCIBusId(answer, TEXT_BYTES, device), "cuDeviceGetPCIBusId"))
                .toLowerCase(Locale.ROOT);
        long total = Output.ofLong(answer -> check(cuDeviceTotalMem_v2(answer, device), "cuDeviceTotalMem"));

        int version = Output.ofInt(answer -> check(cuDriverGetVersion(answer), "cuDriverGetVersion"));

        Map<String, String> identity = new LinkedHashMap<>();
        identity.put("name", name);
        identity.put("pciId", pciId(context, pciAddress));
        identity.put("pciAddress", pciAddress);
        identity.put("memoryBytes", Long.toString(total));

        identity.put(
                "computeCapability",
                context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR()) + "."
                        + context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR()));
        identity.put("driverVersion", version / 1000 + "." + version % 1000 / 10);
        identity.put("dmaBuf", Boolean.toString(context.attribute(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED()) != 0));
        return identity;
    }

    private static String pciId(CudaContext context, String pciAddress) throws IOException {
        int both = context.attribute(CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID());
        if (both != 0) {
            // cuda.h does not say which half is the vendor's.
            return "%04x:%04x".formatted(NVIDIA, (both & 0xffff) == NVIDIA ? both >>> 16 : both & 0xffff);
        }
        // Drivers before CUDA 12.8 lack the attribute.
        Path file = Path.of("/sys/bus/pci/devices", pciAddress, "device");
        return Files.isReadable(file)
                ? "%04x:%04x"
                        .formatted(NVIDIA, Integer.decode(Files.readString(file).strip()))
                : "unknown";
    }
}
