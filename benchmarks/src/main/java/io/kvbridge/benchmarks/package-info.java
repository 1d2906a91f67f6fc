/** Benchmarks that are written in Java. {@code benchmarks/run} starts them. */
@org.jspecify.annotations.NullMarked
package io.kvbridge.benchmarks;
