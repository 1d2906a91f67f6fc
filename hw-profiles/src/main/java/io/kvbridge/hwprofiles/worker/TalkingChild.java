package io.kvbridge.hwprofiles.worker;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.hwprofiles.profile.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/** A process of a case that takes orders on its input and answers on its output, each as one line of JSON. */
record TalkingChild(String name, ChildJvm jvm) {
    /** A native library may print lines of its own. */
    private static final String ANSWER = "answer ";

    static TalkingChild start(String name, Class<?> main, String secret) throws IOException {
        return new TalkingChild(
                name,
                ChildJvm.start(JvmCommand.of(main)
                        .flags(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ErrorFileToStderr"))
                        .environment(Map.of(PeerNode.SECRET_VARIABLE, secret))
                        .builder()));
    }

    void tell(Object order) throws IOException {
        Writer input = jvm.process().outputWriter(StandardCharsets.UTF_8);
        input.write(Json.MAPPER.writeValueAsString(order) + "\n");
        input.flush();
    }

    <T> T hear(Class<T> type) throws IOException {
        String line = jvm.process()
                .inputReader(StandardCharsets.UTF_8)
                .lines()
                .filter(one -> one.startsWith(ANSWER))
                .findFirst()
                .orElseThrow(() -> new IOException(name + " has exited; see the log"));
        return Json.MAPPER.readValue(line.substring(ANSWER.length()), type);
    }

    /** For the child. */
    static BufferedReader orders() {
        return new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    }

    /** For the child. */
    static void answer(Object answer) {
        System.out.println(ANSWER + Json.MAPPER.writeValueAsString(answer));
    }
}
