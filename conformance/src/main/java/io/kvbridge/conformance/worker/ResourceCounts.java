package io.kvbridge.conformance.worker;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/** Counts what this process holds. The JVM must run with {@code -XX:NativeMemoryTracking=summary}. */
final class ResourceCounts {
    // The JVM starts and ends these as it likes. Linux cuts a thread's name at 15 characters.
    private static final Pattern JVM_THREAD = Pattern.compile(
            "(C[12] Compiler|GC Thread|G1 |ZWorker|RuntimeWorker|ForkJoinPool|VirtualThread|Attach Listener|process reaper|.*Poller).*");
    // Arenas and direct buffers are booked under "Other".
    private static final Pattern OTHER_BYTES = Pattern.compile("Other \\(reserved=(\\d+)");

    private ResourceCounts() {}

    /** Returns entries of the form {@code name=count}. */
    static List<String> take(boolean collect) {
        List<String> counts = new ArrayList<>();
        if (collect) {
            System.gc();
            long heap =
                    Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
            counts.add("heap bytes=" + heap);
        }
        try {
            counts.add("native bytes=" + nativeBytes());
            counts.add("threads=" + threads());
            counts.add("descriptors=" + list(Path.of("/dev/fd")).size());
            counts.addAll(mappings());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return counts;
    }

    /** Counts memory that the JVM does not track: shared mappings (rings, devices) and huge pages (large pools). */
    private static List<String> mappings() throws IOException {
        Path maps = Path.of("/proc/self/smaps");
        if (!Files.exists(maps)) {
            return List.of();
        }
        long kibibytes = 0;
        long shared = 0;
        long huge = 0;
        // ZGC maps its heap shared.
        boolean javaHeap = false;
        for (String line : Files.readAllLines(maps, StandardCharsets.ISO_8859_1)) {
            if (line.contains("memfd:java_heap")) {
                javaHeap = true;
            } else if (line.startsWith("Size:")) {
                kibibytes = Long.parseLong(
                        line.substring("Size:".length(), line.indexOf("kB")).strip());
            } else if (line.startsWith("VmFlags:")) {
                shared += line.contains(" ms") && !javaHeap ? kibibytes : 0;
                javaHeap = false;
                huge += line.contains(" hg") ? kibibytes : 0;
            }
        }
        return List.of("shared bytes=" + shared * 1024, "huge-page bytes=" + huge * 1024);
    }

    static long allocatedBytes() {
        return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getTotalThreadAllocatedBytes();
    }

    private static long nativeBytes() throws IOException {
        try {
            Object summary = ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "vmNativeMemory",
                            new Object[] {new String[] {"summary", "scale=b"}},
                            new String[] {String[].class.getName()});
            Matcher other = OTHER_BYTES.matcher(summary.toString());
            if (!other.find()) {
                throw new IOException("the JVM does not track native memory: " + summary);
            }
            return Long.parseLong(other.group(1));
        } catch (JMException e) {
            throw new IOException("cannot ask the JVM for its native memory", e);
        }
    }

    private static long threads() throws IOException {
        List<String> names = new ArrayList<>();
        Path tasks = Path.of("/proc/self/task");
        if (Files.isDirectory(tasks)) {
            // These include the threads of native libraries.
            for (Path task : list(tasks)) {
                try {
                    names.add(Files.readString(task.resolve("comm"), StandardCharsets.ISO_8859_1));
                } catch (IOException _) {
                    // It has just ended.
                }
            }
        } else {
            Thread.getAllStackTraces().keySet().forEach(thread -> names.add(thread.getName()));
        }
        return names.stream()
                .filter(name -> !JVM_THREAD.matcher(name.strip()).matches())
                .count();
    }

    private static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.toList();
        }
    }
}
