package io.kvbridge.cli;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.store.DiskTier;
import io.kvbridge.store.NodeSettings;
import io.kvbridge.store.Tier;
import io.kvbridge.store.s3.S3Tier;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** The options that say what a node of the store keeps, and where. */
final class StoreNodeOptions {
    private static final String OTHER_TENANTS = "*";

    @Option(
            names = "--memory",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "The budget for entries in memory (default: for serve, a quarter of this machine's).")
    private @Nullable Long memoryBytes;

    @Option(names = "--disk", paramLabel = "DIR", description = "A folder for the disk tier. Repeat it for more disks.")
    private List<Path> folders = new ArrayList<>();

    @Option(
            names = "--disk-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "The budget for entries in all the folders together.")
    private @Nullable Long diskBytes;

    @Option(names = "--io-uring", description = "Read and write the disk tier through io_uring, or fail to start.")
    private boolean ioUring;

    @Option(
            names = "--s3",
            paramLabel = "s3://BUCKET/PREFIX",
            description = "The place of the S3 tier, which nodes share. The AWS SDK finds the credentials.")
    private @Nullable String s3;

    @Option(
            names = "--s3-bytes",
            paramLabel = "SIZE",
            converter = ByteSize.class,
            description = "The budget for the entries of all nodes there.")
    private @Nullable Long s3Bytes;

    @Option(names = "--s3-endpoint", paramLabel = "URL", description = "A server other than Amazon's.")
    private @Nullable String s3Endpoint;

    @Option(
            names = "--s3-expiry",
            paramLabel = "SECONDS",
            description = "Delete entries this long after they were written there.")
    private @Nullable Long s3ExpirySeconds;

    @Option(
            names = "--tenant",
            paramLabel = "NAME=QUOTA[,HOLD]",
            description =
                    "The most memory that a tenant may use, and hold at once. The name * stands for each other tenant. Repeat it for more.")
    private Map<String, String> tenants = new LinkedHashMap<>();

    @Spec
    private @Nullable CommandSpec spec;

    /** The options that were given, as arguments for a second process. */
    List<String> arguments() {
        return Objects.requireNonNull(spec).options().stream()
                .flatMap(option ->
                        option.originalStringValues().stream().map(value -> option.longestName() + "=" + value))
                .toList();
    }

    /** Checks the options, and opens the tiers. The node that is given the settings closes those. */
    NodeSettings open(long defaultMemoryBytes) {
        long memory = Objects.requireNonNullElse(memoryBytes, defaultMemoryBytes);
        Failure.require(
                memory <= LocalBridge.hostBytes(),
                "--memory is " + ByteSize.show(memory) + ", and this machine has "
                        + ByteSize.show(LocalBridge.hostBytes()));
        Failure.require(folders.isEmpty() == (diskBytes == null), "--disk and --disk-bytes go together");
        try {
            NodeSettings settings = NodeSettings.memory(memory);
            for (Map.Entry<String, String> tenant : tenants.entrySet()) {
                settings = limited(settings, tenant.getKey(), tenant.getValue());
            }
            for (Tier tier : tiers()) {
                settings = settings.tier(tier);
            }
            return settings;
        } catch (IOException | IllegalArgumentException e) {
            throw Failure.usage(String.valueOf(e.getMessage()));
        }
    }

    private List<Tier> tiers() throws IOException {
        Failure.require(!ioUring || diskBytes != null, "--io-uring needs --disk");
        Failure.require(
                folders.stream().noneMatch(folder -> folder.toString().isBlank()),
                "--disk needs a folder, but is empty");
        S3Tier bucket = bucket();
        List<Tier> tiers = new ArrayList<>();
        try {
            if (diskBytes != null) {
                tiers.add(DiskTier.in(folders, diskBytes).ioUring(ioUring).open());
            }
            if (bucket != null) {
                tiers.add(bucket.open());
            }
            return tiers;
        } catch (IOException | RuntimeException e) {
            tiers.forEach(Tier::close);
            throw e;
        }
    }

    private @Nullable S3Tier bucket() {
        if (s3 == null || s3Bytes == null) {
            Failure.require(
                    s3 == null && s3Bytes == null && s3Endpoint == null && s3ExpirySeconds == null,
                    "the S3 tier needs both --s3 and --s3-bytes");
            return null;
        }
        S3Tier tier = S3Tier.at(s3, s3Bytes);
        if (s3Endpoint != null) {
            tier = tier.endpoint(StoreMembersOptions.url("--s3-endpoint", s3Endpoint));
        }
        return s3ExpirySeconds == null ? tier : tier.expireAfter(Duration.ofSeconds(s3ExpirySeconds));
    }

    private static NodeSettings limited(NodeSettings settings, String tenant, String limits) {
        try {
            List<Long> sizes =
                    Stream.of(limits.split(",", 2)).map(new ByteSize()::convert).toList();
            return tenant.equals(OTHER_TENANTS)
                    ? settings.otherTenants(sizes.getFirst(), sizes.getLast())
                    : settings.tenant(tenant, sizes.getFirst(), sizes.getLast());
        } catch (TypeConversionException e) {
            throw Failure.usage("--tenant: " + e.getMessage());
        }
    }
}
