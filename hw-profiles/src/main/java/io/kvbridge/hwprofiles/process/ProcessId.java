package io.kvbridge.hwprofiles.process;

/** Identifies a process even after its pid is reused. The unit of {@code started} depends on the system. */
public record ProcessId(long pid, long started) {}
