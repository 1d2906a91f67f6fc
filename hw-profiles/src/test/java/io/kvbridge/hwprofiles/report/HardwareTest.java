package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.Samples.gpu;
import static io.kvbridge.hwprofiles.Samples.h200;
import static io.kvbridge.hwprofiles.Samples.machine;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.Samples;
import io.kvbridge.hwprofiles.profile.Profile;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HardwareTest {
    private static final Profile PROFILE = Samples.profile(Samples.TWO_H200, Samples.suite("a"));
    private static final Machine FIT = machine(h200(0), h200(1));

    @Test
    void theRightGpusFit() {
        assertEquals("", missing(FIT));
    }

    @ParameterizedTest
    @ValueSource(strings = {"NVIDIA H100 80GB HBM3", "NVIDIA GH200 480GB", "NVIDIA H2000"})
    void theWrongModelDoesNot(String name) {
        assertTrue(missing(machine(h200(0), gpu(1, name, 143_000, 1, false))).endsWith("', not H200"));
    }

    @Test
    void tooFewGpusDoNot() {
        assertEquals("it needs 2 cuda GPUs and found 1: no such device", missing(machine(h200(0))));
    }

    @Test
    void oneGpuUnderTwoIndexesDoesNot() {
        assertTrue(missing(machine(h200(0), h200(0))).contains("not a GPU of its own"));
    }

    @Test
    void aSliceOfTheRightModelDoesNot() {
        assertTrue(missing(machine(h200(0), gpu(1, "NVIDIA H200 MIG 1g.18gb", 18_000, 1, false)))
                .contains("18000 MiB"));
    }

    @Test
    void aDoubleOfAGpuOrOfAPathFitsOnlyARehearsal() {
        Machine gpuDouble = machine(h200(0), gpu(1, "NVIDIA H200", 143_000, 1, true));
        Machine pathDouble = new Machine(
                Map.of(), FIT.gpus(), "", List.of(), List.of(new Machine.FoundPath("s", "tcp", true, "", true)));

        for (Machine machine : List.of(gpuDouble, pathDouble)) {
            assertTrue(missing(machine).endsWith("is a test double"));
            assertEquals(Optional.empty(), Hardware.missing(PROFILE, machine, true));
        }
    }

    @Test
    void softRoceIsNoNicAndMayNotStandBesideOne() {
        Machine.FoundNic soft = new Machine.FoundNic("rxe0", "rxe", "0", true, true);
        Machine.FoundNic real = new Machine.FoundNic("mlx5_0", "mlx5_core", "28", false, true);
        Machine.FoundNic down = new Machine.FoundNic("mlx5_1", "mlx5_core", "28", false, false);

        assertTrue(lackingNic(soft, down).contains("physical RDMA device and found 0"));
        assertTrue(lackingNic(soft, real).contains("rxe0 is active too"));
        assertEquals("", lackingNic(real, down));
    }

    @Test
    void thisMachineIsNoSecondNode() {
        Machine other = new Machine(Map.of("bootId", "second"), FIT.gpus(), "", List.of(), FIT.paths());

        assertTrue(Hardware.missingOnPeer(PROFILE, FIT, FIT, false).isPresent());
        assertEquals(Optional.empty(), Hardware.missingOnPeer(PROFILE, FIT, other, false));
    }

    @Test
    void aDriverThatDoesNotTellItsFreeMemoryShowsNoRelease() {
        Machine silent = machine(new Machine.FoundGpu("cuda:0", Map.of(), false));

        assertTrue(Hardware.unreleased(silent, silent).isPresent());
        assertTrue(Hardware.unreleased(FIT, machine(h200(0))).isPresent());
    }

    private static String missing(Machine machine) {
        return Hardware.missing(PROFILE, machine, false).orElse("");
    }

    private static String lackingNic(Machine.FoundNic... nics) {
        Profile profile = new Profile(
                "p", "", Profile.Gpus.NONE, new Profile.Nics(1, false), 1, 1, 1, false, List.of(), List.of());
        return Hardware.missing(profile, new Machine(Map.of(), List.of(), "", List.of(nics), List.of()), false)
                .orElse("");
    }
}
