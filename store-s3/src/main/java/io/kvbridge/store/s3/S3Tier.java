package io.kvbridge.store.s3;

import io.kvbridge.store.Tier;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;

/**
 * How to open a tier in S3, or in a compatible server such as MinIO. Every node that names the same place reads
 * what the others wrote. Immutable.
 */
public final class S3Tier {
    private static final Pattern LOCATION =
            Pattern.compile("(?i:s3)://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[^/\\p{C}]+)*)/*");
    /** An object's name may have 1,024 bytes, and ours add up to 220. */
    private static final int MAX_LOCATION_BYTES = 700;

    final String bucket;
    /** Empty, or ending in a slash. */
    final String prefix;

    final long budgetBytes;
    final @Nullable URI endpoint;
    final @Nullable String region;
    final @Nullable AwsBasicCredentials credentials;
    final @Nullable Duration expiry;

    private S3Tier(
            String bucket,
            String prefix,
            long budgetBytes,
            @Nullable URI endpoint,
            @Nullable String region,
            @Nullable AwsBasicCredentials credentials,
            @Nullable Duration expiry) {
        this.bucket = bucket;
        this.prefix = prefix;
        this.budgetBytes = budgetBytes;
        this.endpoint = endpoint;
        this.region = region;
        this.credentials = credentials;
        this.expiry = expiry;
    }

    /**
     * A tier under a prefix of a bucket that exists.
     *
     * @param location {@code s3://BUCKET} or {@code s3://BUCKET/PREFIX}
     * @param budgetBytes the most that the entries of all nodes add up to; give every node the same. The oldest are
     *     deleted to keep it
     * @throws IllegalArgumentException if the location is malformed, or the budget is not positive
     */
    public static S3Tier at(String location, long budgetBytes) {
        if (location.getBytes(StandardCharsets.UTF_8).length > MAX_LOCATION_BYTES) {
            throw new IllegalArgumentException("an S3 location may have at most " + MAX_LOCATION_BYTES + " bytes");
        }
        Matcher parts = LOCATION.matcher(location.strip());
        if (!parts.matches() || (parts.group(2) + "/").matches(".*/\\.\\.?/.*")) {
            // It is not quoted, since people put keys into such addresses.
            throw new IllegalArgumentException(
                    "an S3 location must be s3://BUCKET or s3://BUCKET/PREFIX, where the bucket's name has 3 to 63"
                            + " lower-case letters, digits, dots and hyphens, and no part of the prefix is empty, '.' or '..'");
        }
        if (budgetBytes < 1) {
            throw new IllegalArgumentException("an S3 tier's budget must be positive, but is " + budgetBytes);
        }
        return new S3Tier(parts.group(1), (parts.group(2) + "/").substring(1), budgetBytes, null, null, null, null);
    }

    /**
     * A server other than Amazon's. Buckets are then addressed by path.
     *
     * @throws IllegalArgumentException unless it is an {@code http} or {@code https} address with a host and no user
     */
    public S3Tier endpoint(URI endpoint) {
        if (!String.valueOf(endpoint.getScheme()).matches("(?i)https?")
                || endpoint.getHost() == null
                || endpoint.getUserInfo() != null
                || endpoint.getQuery() != null) {
            throw new IllegalArgumentException(
                    "an S3 endpoint must be http://HOST[:PORT] or https://HOST[:PORT], with no user or password");
        }
        return new S3Tier(bucket, prefix, budgetBytes, endpoint, region, credentials, expiry);
    }

    /**
     * The bucket's region. By default the SDK looks for it; with an endpoint it is {@code AWS_REGION}, or else
     * {@code us-east-1}.
     *
     * @throws IllegalArgumentException if it is not made of letters, digits and hyphens
     */
    public S3Tier region(String region) {
        if (!region.matches("[A-Za-z0-9-]{1,63}")) {
            throw new IllegalArgumentException(
                    "an S3 region is made of letters, digits and hyphens, such as us-east-1");
        }
        return new S3Tier(bucket, prefix, budgetBytes, endpoint, region, credentials, expiry);
    }

    /**
     * Fixed credentials. By default the SDK looks for them: in {@code AWS_ACCESS_KEY_ID} and {@code
     * AWS_SECRET_ACCESS_KEY}, a profile, and the pod's or machine's role.
     */
    public S3Tier credentials(String accessKeyId, String secretAccessKey) {
        return new S3Tier(
                bucket,
                prefix,
                budgetBytes,
                endpoint,
                region,
                AwsBasicCredentials.create(accessKeyId, secretAccessKey),
                expiry);
    }

    /**
     * How long after it was written an entry becomes a miss, and is deleted. By default only the budget deletes.
     *
     * @throws IllegalArgumentException if it is under a second, or over ten years
     */
    public S3Tier expireAfter(Duration expiry) {
        if (expiry.compareTo(Duration.ofSeconds(1)) < 0 || expiry.toDays() > 3653) {
            throw new IllegalArgumentException(
                    "an S3 tier's expiry must be from a second to ten years, but is " + expiry);
        }
        return new S3Tier(bucket, prefix, budgetBytes, endpoint, region, credentials, expiry);
    }

    /**
     * Opens the tier, and tries the bucket once. If the server is away or refuses the credentials, that is logged in
     * one line, and the tier gives misses until it is mended.
     *
     * @throws IOException if there is no endpoint and the SDK finds no region
     */
    public Tier open() throws IOException {
        return new S3Driver(this, Duration.ofSeconds(5), Clock.systemUTC());
    }
}
