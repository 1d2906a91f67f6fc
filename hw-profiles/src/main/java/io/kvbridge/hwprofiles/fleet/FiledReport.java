package io.kvbridge.hwprofiles.fleet;

import io.kvbridge.hwprofiles.profile.BadInputException;
import io.kvbridge.hwprofiles.profile.Json;
import io.kvbridge.hwprofiles.report.HostName;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.report.MachineKind;
import io.kvbridge.hwprofiles.report.Report;
import io.kvbridge.hwprofiles.report.ReportFolder;
import io.kvbridge.hwprofiles.report.Status;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * As much of one stored report as the check of a fleet needs.
 *
 * @param file relative to the fleet's folder
 * @param labels the names that it is filed under, innermost first: its folders, or its file's own name
 * @param host what the report itself says; empty if it cannot be read
 * @param objections why {@code check-report} would refuse it, apart from its host and age
 * @param rates GB/s of each speed case
 */
record FiledReport(
        String file,
        List<String> labels,
        String host,
        String profile,
        String startedAt,
        double seconds,
        Status verdict,
        List<String> objections,
        Machine machine,
        MachineKind kind,
        Map<String, Double> rates) {

    private static final int MAX_FILES = 50_000;
    private static final int MAX_DEPTH = 8;

    /**
     * Reads every {@code report.json} under the folder, and the reports named {@code NODE.json} directly in it.
     */
    static List<FiledReport> under(Path folder, Function<Report, List<String>> check) {
        if (!Files.isDirectory(folder)) {
            throw new BadInputException(folder + " is not a folder; name the one that holds the nodes' reports");
        }
        List<Path> files;
        try (Stream<Path> all = Files.find(
                folder,
                MAX_DEPTH,
                (file, facts) -> facts.isRegularFile() && mayBeReport(folder.relativize(file)),
                FileVisitOption.FOLLOW_LINKS)) {
            files = all.limit(MAX_FILES + 1).sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            throw new BadInputException("cannot list " + folder + ": " + e.getMessage());
        }
        if (files.size() > MAX_FILES) {
            throw new BadInputException(folder + " holds more than the limit of " + MAX_FILES + " reports");
        }
        return files.parallelStream()
                .flatMap(file -> read(folder, file, check).stream())
                .toList();
    }

    private static boolean mayBeReport(Path relative) {
        return relative.endsWith(ReportFolder.JSON)
                || (relative.getNameCount() == 1
                        && relative.toString().toLowerCase(Locale.ROOT).endsWith(".json")
                        && !List.of(LinkRun.JSON, FleetResult.JSON).contains(relative.toString()));
    }

    private static Optional<FiledReport> read(Path folder, Path file, Function<Report, List<String>> check) {
        Path relative = folder.relativize(file);
        List<String> labels = new ArrayList<>();
        relative.forEach(name -> labels.addFirst(name.toString()));
        String fileName = labels.removeFirst();
        if (!fileName.equals(ReportFolder.JSON)) {
            labels.add(fileName.substring(0, fileName.length() - ".json".length()));
        }
        Report report;
        try {
            JsonNode root = Json.read(file, Report.LIMIT_MIB);
            if (!fileName.equals(ReportFolder.JSON) && !root.has("verdict")) {
                // For instance the profile, kept beside the reports.
                return Optional.empty();
            }
            report = Report.of(root, file);
        } catch (BadInputException e) {
            return Optional.of(new FiledReport(
                    relative.toString(),
                    labels,
                    "",
                    "",
                    "",
                    0,
                    Status.FAIL,
                    List.of(String.valueOf(e.getMessage())),
                    Machine.UNKNOWN,
                    MachineKind.UNKNOWN,
                    Map.of()));
        }
        Map<String, Double> rates = new LinkedHashMap<>();
        report.cases().stream()
                .filter(result -> result.evidence().gbPerSecond() > 0)
                .forEach(result -> rates.put(result.name(), result.evidence().gbPerSecond()));
        return Optional.of(new FiledReport(
                relative.toString(),
                labels,
                report.host(),
                report.profile(),
                report.startedAt(),
                report.seconds(),
                report.verdict(),
                check.apply(report),
                report.machine(),
                MachineKind.of(report.machine(), report.simulated()),
                rates));
    }

    boolean readable() {
        return !host.isEmpty();
    }

    boolean isFiledUnderItsHost() {
        return labels.stream().anyMatch(label -> HostName.same(label, host));
    }

    /** The name to go by if the report is not to be believed. */
    String outermostLabel() {
        return labels.isEmpty() ? file : labels.getLast();
    }

    boolean isTheSameRunAs(FiledReport other) {
        return startedAt.equals(other.startedAt) && seconds == other.seconds && profile.equals(other.profile);
    }
}
