package io.kvbridge.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One run of the command in this JVM. */
record Ran(int exit, String out, String err) {
    /** Splits the first argument at spaces, and takes the others as they are. */
    static Ran command(String words, Object... more) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] arguments = Stream.concat(
                        Stream.of(words.split(" ")).filter(word -> !word.isEmpty()),
                        Stream.of(more).map(Object::toString))
                .toArray(String[]::new);
        int exit = Main.run(new PrintWriter(out, true), new PrintWriter(err, true), arguments);
        return new Ran(exit, out.toString(), err.toString());
    }

    /** Standard output, which must be one object and nothing else. */
    JsonNode json(int expectedExit) {
        assertEquals(expectedExit, exit, this::toString);
        JsonNode json = JsonMapper.shared().readTree(out);
        assertTrue(json.isObject(), this::toString);
        return json;
    }

    void assertOneLine(int expectedExit, String cause) {
        assertEquals(expectedExit, exit, this::toString);
        assertEquals(1, err.lines().count(), this::toString);
        assertTrue(err.startsWith(exit == 3 ? "NOT_RUN_HARDWARE" : "kvbridge: "), this::toString);
        assertTrue(err.contains(cause), this::toString);
        assertFalse(err.contains("Exception"), this::toString);
    }

    /** Every field that a release has printed must still be there, with the same type. */
    static void assertHasReleasedFields(String kind, JsonNode actual) {
        InputStream stored = Ran.class.getResourceAsStream("released-fields.json");
        JsonMapper.shared().readTree(stored).required(kind).forEachEntry((name, released) -> {
            assertEquals(released.getNodeType(), actual.path(name).getNodeType(), name);
            assertEquals(released.isIntegralNumber(), actual.path(name).isIntegralNumber(), name);
        });
    }
}
