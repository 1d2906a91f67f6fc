/** A tier in a bucket, which all nodes of a store share. Start at {@link io.kvbridge.store.s3.S3Tier}. */
@NullMarked
package io.kvbridge.store.s3;

import org.jspecify.annotations.NullMarked;
