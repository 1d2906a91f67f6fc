package io.kvbridge.benchmarks;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import java.io.IOException;
import java.time.Duration;

/**
 * The second process of {@link Scale}: one bridge that grants a pool of 1 GiB to anybody, and counts its
 * threads.
 */
public final class ScaleOwner implements AutoCloseable {
    static final int BLOCK_BYTES = 32 << 10;
    static final int BLOCKS = 32 << 10;
    static final Options LONG = Options.within(Duration.ofHours(1));
    static final Options REUSABLE = LONG.reusable();

    final Ticket ticket;
    private final ChildJvm process;

    ScaleOwner() throws IOException {
        process = ChildJvm.start(JvmCommand.of(ScaleOwner.class).builder());
        ticket = Ticket.decode(process.process().inputReader().readLine());
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Settings settings = Settings.defaults().listen("127.0.0.1:0").onRequest(ScaleOwner::answer);
        Bridge bridge = Bridge.start(settings);
        View all = bridge.allocate(1, BLOCK_BYTES, BLOCKS)
                .claim(Shuffled.ids(BLOCKS, 1))
                .view();
        // Standard output is the pipe to the parent.
        System.out.println(bridge.grantRead(REUSABLE, all).ticket().encode());
        Thread.currentThread().join();
    }

    private static String answer(String question) {
        return Long.toString(
                question.equals("heap")
                        ? Scale.liveHeapBytes()
                        : Thread.getAllStackTraces().keySet().stream()
                                .filter(thread -> thread.getName().startsWith("kvbridge-io"))
                                .count());
    }

    /** Asks for {@code heap} or {@code threads}. */
    long ask(Bridge asking, String question) {
        Request request = asking.request(ticket.address(), question, LONG);
        Scale.succeeded(request);
        return Long.parseLong(request.reply().orElseThrow());
    }

    @Override
    public void close() {
        process.close();
    }
}
