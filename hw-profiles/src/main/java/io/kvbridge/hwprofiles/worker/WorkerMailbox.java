package io.kvbridge.hwprofiles.worker;

import io.kvbridge.hwprofiles.profile.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/** The folder through which a supervisor and one worker talk. */
public final class WorkerMailbox {
    private final Path job;
    private final Path events;
    private int consumed;

    public WorkerMailbox(Path folder) {
        job = folder.resolve("job.json");
        events = folder.resolve("events");
    }

    public void give(Job given) throws IOException {
        Files.write(job, Json.MAPPER.writeValueAsBytes(given));
        Files.createFile(events);
    }

    public Job job() throws IOException {
        return Json.MAPPER.readValue(Files.readAllBytes(job), Job.class);
    }

    public void tell(Event event) {
        try {
            Files.write(events, event.line().getBytes(StandardCharsets.UTF_8), StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The next event, if the whole of its line is there. */
    public Optional<Event> poll() throws IOException {
        if (Files.size(events) == consumed) {
            return Optional.empty();
        }
        byte[] bytes = Files.readAllBytes(events);
        for (int end = consumed; end < bytes.length; end++) {
            if (bytes[end] == '\n') {
                String line = new String(bytes, consumed, end - consumed, StandardCharsets.UTF_8);
                consumed = end + 1;
                return Optional.of(Event.parse(line));
            }
        }
        return Optional.empty();
    }
}
