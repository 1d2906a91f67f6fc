package io.kvbridge.store.s3;

import java.io.IOException;
import java.io.InputStream;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.SdkSystemSetting;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.LegacyMd5Plugin;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.DeleteObjectsResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.PutObjectResponse;
import software.amazon.awssdk.services.s3.model.S3Exception;

/**
 * The tier's part of a bucket. Every request runs on the calling thread, so its return proves that it has let go
 * of the caller's memory. After several failures in a row, requests fail at once for a while.
 */
final class Bucket implements AutoCloseable {
    static final int PAGE = 1000;

    private static final Logger LOG = LoggerFactory.getLogger(Bucket.class);
    private static final String FORMAT = "kvbridge-v1/";
    private static final int FAILURES_BEFORE_PAUSE = 3;
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);
    /** A transfer that is slower than this is given up. */
    private static final long LEAST_BYTES_PER_SECOND = 1 << 20;

    private final S3Client client;
    private final String bucket;
    private final String root;
    private final Duration patience;
    private final Clock clock;
    private final AtomicBoolean warnedOfVersions = new AtomicBoolean();

    private int failuresInARow;
    private Duration pause = Duration.ZERO;
    private Instant pausedAt = Instant.EPOCH;
    private String lastFailure = "";

    record Listed(String name, long bytes, Instant written) {}

    /** The token is null on the last page. */
    record Page(List<Listed> objects, @Nullable String nextToken) {}

    /** A request that did not succeed. */
    static final class Failure extends IOException {
        private static final long serialVersionUID = 1;

        /** The HTTP status, or 0 if the server gave none. */
        final int status;
        /** False if the request was not even tried. */
        final boolean sent;

        Failure(String message, int status, boolean sent) {
            super(message);
            this.status = status;
            this.sent = sent;
        }
    }

    interface BodyReader {
        void read(InputStream body, long deadlineNanos) throws IOException;
    }

    /** With {@code patience} as the longest silence of the server that is borne. */
    Bucket(S3Tier tier, Duration patience, Clock clock) throws IOException {
        this.bucket = tier.bucket;
        this.root = tier.prefix + FORMAT;
        this.patience = patience;
        this.clock = clock;
        // Servers disagree about the SDK's newer checksums, and every entry has one of its own.
        S3ClientBuilder builder = S3Client.builder()
                .httpClientBuilder(UrlConnectionHttpClient.builder()
                        .connectionTimeout(patience)
                        .socketTimeout(patience))
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .addPlugin(LegacyMd5Plugin.create());
        if (tier.endpoint != null) {
            builder.endpointOverride(tier.endpoint)
                    .forcePathStyle(true)
                    .region(SdkSystemSetting.AWS_REGION
                            .getStringValue()
                            .filter(name -> !name.isBlank())
                            .map(Region::of)
                            .orElse(Region.US_EAST_1));
        }
        if (tier.region != null) {
            builder.region(Region.of(tier.region));
        }
        if (tier.credentials != null) {
            builder.credentialsProvider(StaticCredentialsProvider.create(tier.credentials));
        }
        try {
            client = builder.build();
        } catch (SdkException e) {
            throw new IOException(
                    "the client for s3://" + bucket + " cannot be made; is AWS_REGION set? " + e.getMessage(), e);
        }
    }

    Page list(String prefix, int most, @Nullable String token) throws Failure {
        ListObjectsV2Response page = call(() -> client.listObjectsV2(request -> request.bucket(bucket)
                .prefix(root + prefix)
                .maxKeys(most)
                .continuationToken(token)
                .overrideConfiguration(limits -> limits.apiCallTimeout(patience.multipliedBy(most < PAGE ? 1 : 6)))));
        List<Listed> objects = page.contents().stream()
                .map(object -> new Listed(object.key().substring(root.length()), object.size(), object.lastModified()))
                .toList();
        return new Page(objects, Boolean.TRUE.equals(page.isTruncated()) ? page.nextContinuationToken() : null);
    }

    /** Goes through every page. */
    void forEach(String prefix, Consumer<Listed> action) throws Failure {
        String token = null;
        do {
            Page page = list(prefix, PAGE, token);
            page.objects.forEach(action);
            token = page.nextToken;
        } while (token != null);
    }

    /** The SDK may ask for the body several times. */
    void put(String name, long bytes, Supplier<InputStream> body) throws Failure {
        PutObjectResponse response = call(() -> client.putObject(
                request -> request.bucket(bucket)
                        .key(root + name)
                        .overrideConfiguration(limits -> limits.apiCallTimeout(timeFor(bytes))),
                RequestBody.fromContentProvider(body::get, bytes, "application/octet-stream")));
        if (response.versionId() != null && !response.versionId().equals("null") && !warnedOfVersions.getAndSet(true)) {
            LOG.warn(
                    "{} keeps versions, so what is deleted still takes room; turn versioning off, or expire old versions",
                    this);
        }
    }

    /** Has a reader take a range of an object to its end. */
    void get(String name, long from, long bytes, BodyReader reader) throws IOException {
        long deadline = System.nanoTime() + timeFor(bytes).toNanos();
        try (ResponseInputStream<?> body = call(() -> client.getObject(request -> request.bucket(bucket)
                .key(root + name)
                .range("bytes=" + from + "-" + (from + bytes - 1))
                .overrideConfiguration(limits -> limits.apiCallTimeout(patience.multipliedBy(2)))))) {
            try {
                reader.read(body, deadline);
            } catch (IOException | RuntimeException e) {
                // Closing alone might read the rest.
                body.abort();
                throw e;
            }
        }
    }

    void delete(List<String> names) throws Failure {
        for (int from = 0; from < names.size(); from += PAGE) {
            List<ObjectIdentifier> batch = names.subList(from, Math.min(from + PAGE, names.size())).stream()
                    .map(name -> ObjectIdentifier.builder().key(root + name).build())
                    .toList();
            DeleteObjectsResponse response = call(() -> client.deleteObjects(request -> request.bucket(bucket)
                    .delete(delete -> delete.objects(batch).quiet(true))
                    .overrideConfiguration(limits -> limits.apiCallTimeout(patience.multipliedBy(6)))));
            if (!response.errors().isEmpty()) {
                throw new Failure(
                        "the server refuses to delete objects: "
                                + response.errors().getFirst().code(),
                        200,
                        true);
            }
        }
    }

    private Duration timeFor(long bytes) {
        return patience.multipliedBy(2).plusSeconds(bytes / LEAST_BYTES_PER_SECOND);
    }

    private <T> T call(Supplier<T> request) throws Failure {
        refuseIfPaused();
        try {
            T result = request.get();
            answered();
            return result;
        } catch (S3Exception e) {
            String code =
                    e.awsErrorDetails() == null ? null : e.awsErrorDetails().errorCode();
            Failure failure = new Failure(explain(e.statusCode(), code), e.statusCode(), true);
            if ("NoSuchKey".equals(code) || e.statusCode() == 416) {
                answered();
                throw failure;
            }
            throw failed(failure);
        } catch (RuntimeException e) {
            String message = String.valueOf(e.getMessage());
            throw failed(new Failure(
                    message.startsWith("Unable to load credentials")
                            ? "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the machine a role"
                            : message,
                    0,
                    true));
        }
    }

    /** The server's own message is left out, since it may quote the credentials. */
    private static String explain(int status, @Nullable String code) {
        String answer = " (HTTP " + status + (code == null ? "" : " " + code) + ")";
        if (status == 401 || status == 403) {
            return "the server refuses the credentials" + answer
                    + "; check the key, its rights and this machine's clock";
        } else if ("NoSuchBucket".equals(code)) {
            return "there is no such bucket" + answer + "; make it first";
        } else if (status == 301 || "AuthorizationHeaderMalformed".equals(code)) {
            return "the bucket is in another region" + answer + "; set AWS_REGION";
        }
        return "the server failed a request" + answer;
    }

    private synchronized void refuseIfPaused() throws Failure {
        if (isPaused()) {
            throw new Failure(lastFailure, 0, false);
        }
    }

    synchronized boolean isPaused() {
        // A clock that is set back must not lengthen the pause.
        return Duration.between(pausedAt, clock.instant()).abs().compareTo(pause) < 0;
    }

    private synchronized void answered() {
        failuresInARow = 0;
        pause = Duration.ZERO;
    }

    private synchronized Failure failed(Failure failure) {
        lastFailure = String.valueOf(failure.getMessage());
        if (!isPaused() && ++failuresInARow >= FAILURES_BEFORE_PAUSE) {
            pause = pause.isZero()
                    ? Duration.ofSeconds(1)
                    : Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
            pausedAt = clock.instant();
        }
        return failure;
    }

    @Override
    public void close() {
        client.close();
    }

    @Override
    public String toString() {
        return "s3://" + bucket + "/" + root;
    }
}
