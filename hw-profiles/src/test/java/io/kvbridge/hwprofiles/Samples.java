package io.kvbridge.hwprofiles;

import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Machine;
import java.util.List;
import java.util.Map;

/** Made-up profiles and machines, for tests of the rules. */
public final class Samples {
    public static final String COMMIT = "0123456789abcdef0123456789abcdef01234567";
    public static final List<String> HOST = List.of("host");
    public static final Evidence TCP = Evidence.of(List.of("tcp"), HOST, HOST, false);
    public static final Profile.Gpus TWO_H200 = new Profile.Gpus("cuda", 2, Map.of("name", List.of("H200")), 130_000);

    private Samples() {}

    public static Suite suite(String... cases) {
        return suite(List.of(cases), List.of(), List.of());
    }

    public static Suite suite(List<String> cases, List<Suite.Floor> speed, List<Suite.KnownGap> gaps) {
        return new Suite("s", "tcp", List.of("tcp"), HOST, HOST, Map.of(), "", cases, speed, gaps);
    }

    public static Profile profile(Profile.Gpus gpus, Suite... suites) {
        return new Profile("sample", "", gpus, Profile.Nics.NONE, 120, 120, 600, false, List.of(suites), List.of());
    }

    public static Machine.FoundGpu gpu(int index, String name, long memoryMiB, long freeMiB, boolean simulated) {
        return new Machine.FoundGpu(
                "cuda:" + index,
                Map.of(
                        "name",
                        name,
                        "pciAddress",
                        "0000:0" + index + ":00.0",
                        "memoryBytes",
                        Long.toString(memoryMiB << 20),
                        "freeMemoryBytes",
                        Long.toString(freeMiB << 20)),
                simulated);
    }

    public static Machine.FoundGpu h200(int index) {
        return gpu(index, "NVIDIA H200", 143_000, 142_000, false);
    }

    public static Machine machine(Machine.FoundGpu... gpus) {
        return new Machine(
                Map.of("bootId", "first"),
                List.of(gpus),
                "no such device",
                List.of(),
                List.of(new Machine.FoundPath("s", "tcp", true, "sockets", false)));
    }
}
