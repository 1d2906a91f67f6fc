package io.kvbridge.benchmarks;

import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** The AWS SDK's plain parallel GET of every object in a bucket, with no look-up and no checksum. It prints GB/s. */
public final class S3Baseline {
    private static final int THREADS = 16;
    private static final long SECONDS = 5;

    private S3Baseline() {}

    /** The arguments are the endpoint and the bucket. */
    public static void main(String[] args) throws Exception {
        try (S3Client client = S3Client.builder()
                        .endpointOverride(URI.create(args[0]))
                        .forcePathStyle(true)
                        .region(Region.US_EAST_1)
                        .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                        .build();
                ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
            ThreadLocal<byte[]> memory = ThreadLocal.withInitial(() -> new byte[64 << 20]);
            List<Callable<Integer>> gets = new ArrayList<>();
            for (S3Object object :
                    client.listObjectsV2Paginator(list -> list.bucket(args[1])).contents()) {
                gets.add(() -> {
                    try (InputStream body =
                            client.getObject(get -> get.bucket(args[1]).key(object.key()))) {
                        return body.readNBytes(memory.get(), 0, memory.get().length);
                    }
                });
            }
            gbPerSecond(threads, gets); // The first pass warms the JIT up.
            System.out.println(gbPerSecond(threads, gets));
        }
    }

    private static double gbPerSecond(ExecutorService threads, List<Callable<Integer>> gets) throws Exception {
        long start = System.nanoTime();
        long bytes = 0;
        while (System.nanoTime() - start < SECONDS * 1_000_000_000) {
            for (Future<Integer> get : threads.invokeAll(gets)) {
                bytes += get.get();
            }
        }
        return (double) bytes / (System.nanoTime() - start);
    }
}
