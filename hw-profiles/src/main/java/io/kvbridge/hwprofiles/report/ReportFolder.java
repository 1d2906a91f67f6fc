package io.kvbridge.hwprofiles.report;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/** Where a run's reports and logs go. It touches only the names that it writes. */
public final class ReportFolder {
    public static final String JSON = "report.json";
    public static final String HTML = "report.html";
    public static final String XML = "junit.xml";

    public static final List<String> FILES = List.of(JSON, HTML, XML);

    private final Path folder;

    /** Removes an earlier run's reports at once, so that none can be taken for this run's. */
    public ReportFolder(Path folder) throws IOException {
        this.folder = folder;
        Files.createDirectories(folder.resolve("logs"));
        remove(folder, FILES);
    }

    /** Removes those of the files that exist. */
    public static void remove(Path folder, List<String> names) throws IOException {
        for (String name : Files.isDirectory(folder) ? names : List.<String>of()) {
            Files.deleteIfExists(folder.resolve(name));
        }
    }

    public Path resolve(String name) {
        return folder.resolve(name);
    }

    public void write(Report report) throws IOException {
        replace(folder, XML, JUnitXml.of(report));
        replace(folder, HTML, HtmlPage.of(report));
        replace(folder, JSON, report.toJson() + "\n");
    }

    /** A reader sees the old file or the new one, never a part. */
    public static void replace(Path folder, String name, String text) throws IOException {
        Files.createDirectories(folder);
        Path part = folder.resolve("." + name + "." + ProcessHandle.current().pid());
        try {
            Files.write(part, text.getBytes(StandardCharsets.UTF_8));
            Files.move(part, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(part);
        }
    }
}
