package io.kvbridge.hwprofiles.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProbeTest {
    @TempDir
    Path root;

    @Test
    void theProcessorTellsOfAHypervisorAndElseTheFirmwareDoes() throws IOException {
        assertEquals(Optional.empty(), Probe.hypervisor(root));
        write("proc/cpuinfo", "Features\t: fp asimd\n");
        write("sys/class/dmi/id/sys_vendor", "Amazon EC2\n");
        assertEquals(Optional.of(true), Probe.hypervisor(root));
        write("sys/class/dmi/id/product_name", "c7g.metal\n");
        assertEquals(Optional.of(false), Probe.hypervisor(root));
        write("proc/cpuinfo", "model\t: 1\nflags\t\t: fpu hypervisor avx\n");
        assertEquals(Optional.of(true), Probe.hypervisor(root));
    }

    @Test
    void theGpusFirmwareHasEachVersionOnce() throws IOException {
        write("a/information", "Model: \t\t B200\nVideo BIOS: \t 97.00.01\nGPU Firmware: \t 580.1\n");
        write("b/information", "Model: \t\t B200\nVideo BIOS: \t 97.00.02\nGPU Firmware: \t 580.1\n");
        assertEquals(
                Optional.of("GPU Firmware: 580.1, Video BIOS: 97.00.01, Video BIOS: 97.00.02"),
                Probe.gpuFirmware(root));
    }

    private void write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        Files.writeString(root.resolve(name), text);
    }
}
