package io.kvbridge.store.s3;

import static io.kvbridge.store.testing.Entries.figure;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryHeader;
import io.kvbridge.store.testing.Minio;
import io.kvbridge.store.testing.Relay;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** Real MinIO, with a prefix and a {@link Relay} for each test, and a clock that the test can put forward. */
abstract class MinioRig {
    static final long SIZE = 4096;
    static final long ROOMY = 1L << 40;
    static final Duration PATIENT = Duration.ofMinutes(1);

    private static final AtomicInteger TESTS = new AtomicInteger();

    static Minio minio;
    static S3Client plain;

    final String prefix = "test " + TESTS.incrementAndGet() + "/é+/";
    Relay relay;

    private final List<S3Driver> nodes = new ArrayList<>();
    private volatile Duration ahead = Duration.ZERO;

    @BeforeAll
    static void startMinio(@TempDir Path folder) throws IOException {
        minio = new Minio(folder);
        plain = S3Client.builder()
                .endpointOverride(minio.endpoint())
                .forcePathStyle(true)
                .region(Region.US_EAST_1)
                .credentialsProvider(StaticCredentialsProvider.create(
                        AwsBasicCredentials.create(Minio.ACCESS_KEY, Minio.SECRET_KEY)))
                .build();
    }

    @AfterAll
    static void stopMinio() {
        plain.close();
        minio.close();
    }

    @BeforeEach
    void startRelay() throws IOException {
        relay = new Relay(minio.endpoint());
    }

    @AfterEach
    void leavesNoThread() throws IOException {
        nodes.forEach(S3Driver::close);
        relay.close();
        Wait.until(
                "the threads have ended",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("kvbridge-s3")));
    }

    S3Tier tier(long budgetBytes) {
        return S3Tier.at("s3://" + Minio.BUCKET + "/" + prefix, budgetBytes)
                .endpoint(relay.endpoint())
                .credentials(Minio.ACCESS_KEY, Minio.SECRET_KEY);
    }

    /** A new node, once its first sweep has ended. */
    S3Driver node(long budgetBytes) throws IOException {
        S3Driver node = open(tier(budgetBytes), PATIENT);
        Wait.until("the first sweep ends", () -> figure(node, "sweeps") > 0);
        return node;
    }

    S3Driver open(S3Tier tier, Duration patience) throws IOException {
        nodes.add(new S3Driver(tier, patience, new Clock() {
            @Override
            public Instant instant() {
                return Instant.now().plus(ahead);
            }

            @Override
            public ZoneId getZone() {
                return ZoneOffset.UTC;
            }

            @Override
            public Clock withZone(ZoneId zone) {
                throw new UnsupportedOperationException();
            }
        }));
        return nodes.getLast();
    }

    /** Waits for a whole sweep that begins after this call. */
    static void sweep(S3Driver node) {
        long before = figure(node, "sweeps");
        Wait.until("two sweeps end", () -> {
            node.budget.sweepSoon();
            return figure(node, "sweeps") >= before + 2;
        });
    }

    void pass(Duration time) {
        ahead = ahead.plus(time);
    }

    List<S3Object> objects() {
        return plain
                .listObjectsV2Paginator(request -> request.bucket(Minio.BUCKET).prefix(prefix))
                .contents()
                .stream()
                .toList();
    }

    /** The entries' own bytes, if all have the usual size. */
    long storedBytes() {
        return objects().stream().mapToLong(S3Object::size).sum() / (SIZE + EntryHeader.BYTES) * SIZE;
    }

    String keyOf(List<Entry> entries) {
        return prefix + "kvbridge-v1/" + SpanObject.of(entries).name();
    }

    byte[] get(String key) {
        return plain.getObjectAsBytes(request -> request.bucket(Minio.BUCKET).key(key))
                .asByteArray();
    }

    void put(String key, byte[] bytes) {
        plain.putObject(request -> request.bucket(Minio.BUCKET).key(key), RequestBody.fromBytes(bytes));
    }

    void delete(String key) {
        plain.deleteObject(request -> request.bucket(Minio.BUCKET).key(key));
    }
}
