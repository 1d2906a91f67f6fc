package io.kvbridge.conformance.worker;

import java.util.List;

/** Makes a worker really run short of something. It needs Linux, and a JVM that was started with {@link #JVM_FLAGS}. */
public interface Shortages {
    /**
     * The first two limit what arenas and direct buffers allocate, and leave the JVM's own native memory alone. The last
     * makes stacks so large that a limit on address space refuses a new thread before it refuses anything else.
     */
    List<String> JVM_FLAGS = List.of("-XX:+UnlockDiagnosticVMOptions", "-XX:MallocLimit=other:24m:oom", "-Xss512m");

    /** Fills the heap, frees a few random bytes this many times, and then frees it all. */
    void spikeHeap(int steps, long seed);

    /** Until {@link #end}, the process can open no more descriptors. */
    void exhaustDescriptors();

    /** Until {@link #end}, Java code can allocate no more native memory. */
    void exhaustNativeMemory();

    /** Until {@link #end}, the process can start no more threads. */
    void exhaustThreads();

    /** Gives back one descriptor, one thread, or four times as much native memory as the last call did. */
    void ease();

    void end();
}
