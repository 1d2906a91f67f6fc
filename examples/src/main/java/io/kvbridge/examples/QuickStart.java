package io.kvbridge.examples;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.IOException;

/** A producer and a consumer. They share a JVM here, and need only the ticket's text to be in two. */
public final class QuickStart {
    private QuickStart() {}

    public static void main(String[] arguments) throws IOException {
        try (Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
                Bridge decode = Bridge.start(Settings.defaults())) {
            Pool computed = prefill.allocate(64, 32 * 1024, 16); // planes, bytes a block, blocks
            Pool empty = decode.allocate(64, 32 * 1024, 16);

            String ticket;
            try (Lease prompt = computed.claim(3, 9, 4)) {
                computed.block(0, 3).setString(0, "keys and values");
                Grant grant = prefill.grantRead(Options.defaults(), prompt.view());
                ticket = grant.ticket().encode(); // send this to the consumer
            } // the grant holds the blocks until nothing can read them

            try (Lease slots = empty.claim(0, 1, 2)) {
                Outcome outcome =
                        decode.read(Ticket.decode(ticket), slots.view()).await();
                // Succeeded or not, no transfer can write to the slots any more.
                System.out.println(outcome.succeeded() ? empty.block(0, 0).getString(0) : outcome.detail());
            }
        }
    }
}
