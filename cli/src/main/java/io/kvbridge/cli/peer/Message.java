package io.kvbridge.cli.peer;

import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What {@code handoff} and {@code bench} send to {@code serve}, as JSON in a request between their bridges. */
record Message(int version, String session, String verb, JsonNode body) {
    static final int VERSION = 1;

    static final String OPEN = "open";
    static final String START = "start";
    static final String PING = "ping";
    static final String CLOSE = "close";

    /** A field beside those of a {@link Reply}: the address in the server's tickets. A 0.1.0 server leaves it out. */
    static final String ADVERTISED = "advertised";

    static final JsonMapper JSON = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
            .build();

    /** The body of {@link #START}. */
    record Start(String kind, JsonNode job) {}

    /** An answer: a refusal if {@code error} is not empty. */
    record Reply(String error, boolean notHere, JsonNode body) {}
}
