package io.kvbridge.hwprofiles.profile;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Cases that share a path and devices, and run in one worker.
 *
 * @param path the only path that the bridges may use
 * @param outcomePath the paths that outcomes may report, such as {@code rdma} or {@code rdma+staged}
 * @param sources where each source rank's memory lies: {@code host}, or a GPU such as {@code cuda:0}
 * @param peer the side that is on a second node, "source" or "destination"; empty if neither is
 */
public record Suite(
        String name,
        String path,
        List<String> outcomePath,
        List<String> sources,
        List<String> destinations,
        Map<String, String> options,
        String peer,
        List<String> cases,
        List<Floor> speed,
        List<KnownGap> knownGaps) {

    public static final String HOST = "host";
    /** The path of copies that a GPU's driver makes within one process. */
    public static final String DEVICE = "device";

    /** The path of cases in which real engines run, and choose their own paths. */
    public static final String ENGINE = "engine";

    /** A batch whose rate must be at least {@code floor} times that of a baseline from the same run. */
    public record Floor(int blocks, long blockBytes, String baseline, double floor) {
        public String caseName() {
            return "speed-" + blocks + "x" + blockBytes;
        }
    }

    /** A case that must fail, with {@code failsWith} in its message. */
    public record KnownGap(String name, String failsWith, String why) {}

    /** The cases in the order in which they run. */
    public List<String> work() {
        return Stream.concat(cases.stream(), speed.stream().map(Floor::caseName))
                .toList();
    }

    /** Whether at least one outcome reports one of the paths that this suite expects. */
    public boolean isShownBy(Collection<String> outcomePaths) {
        return outcomePaths.stream().anyMatch(seen -> outcomePath.contains(unpacked(seen)));
    }

    /** An outcome may also name the bare path, if it ended before its side had staged or registered anything. */
    public boolean allows(String seen) {
        return outcomePath.contains(unpacked(seen)) || unpacked(seen).equals(path);
    }

    /** Packing short runs of host memory changes neither the path nor the devices. */
    private static String unpacked(String seen) {
        return seen.replace("+packed", "");
    }

    public boolean inOneProcess() {
        return path.equals(DEVICE);
    }

    public boolean inEngines() {
        return path.equals(ENGINE);
    }

    public boolean usesPeer() {
        return !peer.isEmpty();
    }

    /** Whether a run across a fleet can use it. */
    public boolean measuresALink() {
        return usesPeer() && !speed.isEmpty();
    }

    public boolean peerIsSource() {
        return peer.equals("source");
    }

    public String fullName(String caseName) {
        return name + "/" + caseName;
    }

    public Optional<Floor> floorOf(String caseName) {
        return speed.stream().filter(floor -> floor.caseName().equals(caseName)).findFirst();
    }

    public Optional<KnownGap> gapOf(String caseName) {
        return knownGaps.stream().filter(gap -> gap.name().equals(caseName)).findFirst();
    }

    public Stream<String> places() {
        return Stream.concat(sources.stream(), destinations.stream());
    }
}
