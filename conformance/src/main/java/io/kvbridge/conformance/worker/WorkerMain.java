package io.kvbridge.conformance.worker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** A worker process. It answers one call a line on its standard input, and ends when that does. */
public final class WorkerMain {
    /** What starts an answer. Native libraries may print to standard output too. */
    public static final String ANSWER = "kvbridge-answer ";

    /** The environment variable that holds the bridges' secret. */
    public static final String SECRET = "KVBRIDGE_SECRET";

    private WorkerMain() {}

    /** Takes the path, the device's kind and index, the host to listen on, and then options as names and values. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        Dispatcher dispatcher = new Dispatcher();
        try (WorkerApiImpl api = new WorkerApiImpl(List.of(arguments), dispatcher)) {
            dispatcher.export(api);
            BufferedReader calls = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
            for (String call = calls.readLine(); call != null; call = calls.readLine()) {
                System.out.println(ANSWER + dispatcher.answer(call));
            }
        }
    }
}
