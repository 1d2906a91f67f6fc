package io.kvbridge.store.s3;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class S3TierTest {
    @ParameterizedTest
    @CsvSource({"s3://bucket,''", "s3://bucket/,''", "S3://bucket/a,a/", "s3://bucket/a b/é/,a b/é/"})
    void aLocationGivesItsPrefix(String location, String prefix) {
        assertEquals(prefix, S3Tier.at(location, 1).prefix);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "bucket",
                "s3://",
                "s3://Bucket",
                "s3://key:secret@bucket",
                "s3://bucket//a",
                "s3://bucket/a/../b",
                "https://bucket/a",
                "s3://bucket/a\nb"
            })
    void aMalformedLocationIsRefusedWithoutBeingQuoted(String location) {
        String message = assertThrows(IllegalArgumentException.class, () -> S3Tier.at(location, 1))
                .getMessage();
        assertTrue(message.startsWith("an S3 location must be") && !message.contains("secret"), message);
    }

    @Test
    void otherMisuseIsRefused() {
        S3Tier tier = S3Tier.at("s3://bucket", 1);
        assertThrows(IllegalArgumentException.class, () -> S3Tier.at("s3://bucket", 0));
        assertThrows(IllegalArgumentException.class, () -> S3Tier.at("s3://bucket" + "/a".repeat(100_000), 1));
        assertThrows(IllegalArgumentException.class, () -> tier.endpoint(URI.create("localhost:9000")));
        assertThrows(IllegalArgumentException.class, () -> tier.endpoint(URI.create("http://key:secret@localhost")));
        assertThrows(IllegalArgumentException.class, () -> tier.region("a/b"));
        assertThrows(IllegalArgumentException.class, () -> tier.expireAfter(Duration.ZERO));
    }
}
