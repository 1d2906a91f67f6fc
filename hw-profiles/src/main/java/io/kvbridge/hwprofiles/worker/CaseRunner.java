package io.kvbridge.hwprofiles.worker;

import java.io.IOException;

/** Runs one kind of case in a worker. */
interface CaseRunner extends AutoCloseable {
    /** Starts the processes that its cases share. */
    default void start() throws IOException {}

    /** Whatever it throws is the case's failure. */
    Event.Finished run(String name) throws IOException, InterruptedException;

    /** Ends its processes. */
    @Override
    default void close() {}
}
