package io.kvbridge.hwprofiles.process;

/** One process for all time: a pid alone may come to name another. The unit of {@code started} is the system's. */
public record ProcessId(long pid, long started) {}
