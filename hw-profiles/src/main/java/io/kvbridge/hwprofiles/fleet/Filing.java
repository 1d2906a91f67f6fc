package io.kvbridge.hwprofiles.fleet;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Decides which node each report is offered for. That is not always the node that wrote it. */
final class Filing {
    /** The reports of each node, in the order of the hosts file, or else of their files. */
    final Map<String, List<FiledReport>> byNode = new LinkedHashMap<>();

    /** The reports of nodes that the hosts file does not list. */
    final List<FiledReport> unlisted = new ArrayList<>();

    /** With no hosts, the fleet is whichever nodes have reports. */
    Filing(List<FiledReport> reports, List<Host> hosts) {
        NameIndex<String> known = new NameIndex<>();
        for (Host host : hosts) {
            known.put(host.name(), host.name());
            byNode.put(host.name(), new ArrayList<>());
        }
        Map<String, List<FiledReport>> byWriter = reports.stream().collect(Collectors.groupingBy(FiledReport::host));
        for (FiledReport report : reports) {
            Optional<String> node = hosts.isEmpty()
                    ? Optional.of(nodeOf(report, byWriter.getOrDefault(report.host(), List.of())))
                    : report.labels().stream()
                            .flatMap(label -> known.get(label).stream())
                            .findFirst()
                            .or(() -> known.get(report.host()));
            node.map(name -> byNode.computeIfAbsent(name, _ -> new ArrayList<>()))
                    .orElse(unlisted)
                    .add(report);
        }
    }

    /**
     * A report in a folder of another name is a copy if its writer has a folder of its own, or if it is there twice.
     */
    private static String nodeOf(FiledReport report, List<FiledReport> ofItsWriter) {
        if (!report.readable()) {
            return report.outermostLabel();
        }
        boolean copy = !report.isFiledUnderItsHost()
                && (ofItsWriter.stream().anyMatch(FiledReport::isFiledUnderItsHost)
                        || ofItsWriter.stream()
                                .takeWhile(other -> !other.file().equals(report.file()))
                                .anyMatch(report::isTheSameRunAs));
        return copy ? report.outermostLabel() : report.host();
    }
}
