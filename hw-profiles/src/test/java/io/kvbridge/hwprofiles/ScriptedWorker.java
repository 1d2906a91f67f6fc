package io.kvbridge.hwprofiles;

import io.kvbridge.hwprofiles.process.ProcessId;
import io.kvbridge.hwprofiles.process.ProcessTable;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.hwprofiles.report.Machine;
import io.kvbridge.hwprofiles.worker.Event;
import io.kvbridge.hwprofiles.worker.Job;
import io.kvbridge.hwprofiles.worker.WorkerMailbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.LongStream;

/** A worker that misbehaves as its cases' names, and its profile's description, say. */
final class ScriptedWorker {
    /** No system has these pids, so a test's own table answers for them. */
    static final List<ProcessId> RANKS =
            LongStream.rangeClosed(1, 4).mapToObj(n -> new ProcessId(-n, 7)).toList();

    private ScriptedWorker() {}

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        WorkerMailbox mailbox = new WorkerMailbox(folder);
        Job job = mailbox.job();
        String script = job.profile().description();
        System.out.println("scratch " + folder);
        System.out.println("ready by " + job.readyByEpochMillis());
        if (job.suite().isEmpty()) {
            if (script.equals("probe-hangs")) {
                new CountDownLatch(1).await();
            }
            mailbox.tell(new Event.Probed(machine(script, folder.endsWith("0")), Machine.UNKNOWN, List.of()));
            return;
        }
        if (script.equals("refuses")) {
            mailbox.tell(new Event.Refused("a rank was not ready"));
            return;
        }
        mailbox.tell(new Event.Ready());
        for (String name : job.cases()) {
            Files.createTempFile("litter", "");
            switch (name) {
                case "hangs" -> {
                    System.out.println("child "
                            + new ProcessBuilder("sleep", "600").start().pid());
                    new CountDownLatch(1).await();
                }
                case "leaves-a-child" -> {
                    System.out.println("child "
                            + new ProcessBuilder("sleep", "600").start().pid());
                    long pid = ProcessHandle.current()
                            .children()
                            .findFirst()
                            .orElseThrow()
                            .pid();
                    ProcessTable table = ProcessTable.ofThisSystem();
                    mailbox.tell(new Event.Ranks(List.of(table.at(pid).orElseThrow())));
                }
                case "crashes" -> Runtime.getRuntime().halt(9);
                case "is-passed-over" -> {
                    continue;
                }
                case "ranks.containment" ->
                    mailbox.tell(new Event.Ranks(script.equals("three") ? RANKS.subList(0, 3) : RANKS));
                default -> {}
            }
            Evidence evidence = Evidence.of(
                    List.of("tcp"), job.ownSuite().sources(), job.ownSuite().destinations(), script.equals("doubles"));
            mailbox.tell(new Event.Finished(name, Ending.CHECKS_PASSED, "", evidence));
        }
    }

    private static Machine machine(String script, boolean first) {
        return switch (script) {
            case "doubles" ->
                Samples.machine(
                        Samples.gpu(0, "NVIDIA H200", 143_000, 1, true),
                        Samples.gpu(1, "NVIDIA H200", 143_000, 1, true));
            case "leaks" ->
                Samples.machine(
                        Samples.h200(0), Samples.gpu(1, "NVIDIA H200", 143_000, first ? 142_000 : 141_000, false));
            default -> Samples.machine(Samples.h200(0), Samples.h200(1));
        };
    }
}
