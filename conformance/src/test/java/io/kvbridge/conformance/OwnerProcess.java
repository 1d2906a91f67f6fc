package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.IOException;

/** A bridge in another process, with one reusable grant to read and one to write. It also answers requests. */
final class OwnerProcess implements AutoCloseable {
    static final int BLOCK_BYTES = 64;
    static final Options NO_DEADLINE = Options.within(CaseRun.NEVER);
    /** No silence is long enough to end a link, so that a test can freeze a peer. */
    static final Settings TCP = Settings.defaults().paths("tcp").option("peer-timeout-millis", "3600000");

    final ChildJvm jvm;
    final Ticket readable;
    final Ticket writable;

    OwnerProcess(String... flags) throws IOException {
        jvm = ChildJvm.start(ChildProgram.command(OwnerProcess.class, flags).builder());
        readable = Ticket.decode(jvm.process().inputReader().readLine());
        writable = Ticket.decode(jvm.process().inputReader().readLine());
    }

    /** A request that is answered with this many bytes. Any other request is answered with its length. */
    static String askFor(int bytes) {
        return "?" + bytes;
    }

    public static void main(String[] arguments) throws IOException {
        try (Bridge bridge = Bridge.start(TCP.listen("127.0.0.1:0").onRequest(OwnerProcess::answer))) {
            Pool pool = bridge.allocate(1, BLOCK_BYTES, 2);
            Options options = NO_DEADLINE.reusable();
            System.out.println(
                    bridge.grantRead(options, pool.claim(0).view()).ticket().encode());
            System.out.println(
                    bridge.grantWrite(options, pool.claim(1).view()).ticket().encode());
            System.in.readAllBytes();
        }
    }

    private static String answer(String request) {
        return request.startsWith("?")
                ? "r".repeat(Integer.parseInt(request.substring(1)))
                : Integer.toString(request.length());
    }

    @Override
    public void close() {
        jvm.close();
    }
}
