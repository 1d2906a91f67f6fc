package io.kvbridge.internal.observe;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import org.jspecify.annotations.Nullable;

/** The Flight Recorder's events. Their classes are slow to load, so none is touched until a recording has been made. */
public final class Flight {
    private final OperationEvent event;

    private Flight(OperationEvent event) {
        this.event = event;
    }

    /** Starts to time an operation; null if nothing records it. */
    public static @Nullable Flight begin() {
        return FlightRecorder.isInitialized() ? OperationEvent.timed() : null;
    }

    public void settled(Labels labels, long bytes) {
        event.end();
        if (event.shouldCommit()) {
            event.bytes = bytes;
            event.label(labels);
            event.commit();
        }
    }

    public static void failed(Labels labels, String detail) {
        if (FlightRecorder.isInitialized()) {
            FailureEvent event = new FailureEvent();
            event.detail = detail;
            event.label(labels);
            event.commit();
        }
    }

    public static void quarantined(Labels labels, String detail) {
        if (FlightRecorder.isInitialized()) {
            QuarantineEvent event = new QuarantineEvent();
            event.detail = detail;
            event.label(labels);
            event.commit();
        }
    }

    /** The stack would only show which thread happened to hold the monitor. */
    @Category("kvbridge")
    @StackTrace(false)
    abstract static class LabelledEvent extends Event {
        @Label("Operation")
        String operation = "";

        @Label("Peer")
        String peer = "";

        @Label("Path")
        String path = "";

        @Label("Reason")
        String reason = "";

        final void label(Labels labels) {
            operation = labels.operation();
            peer = labels.peer();
            path = labels.path();
            reason = labels.reason().name();
        }
    }

    @Name("io.kvbridge.Operation")
    @Label("Operation")
    @Description("An operation, from its start to its settlement")
    @Threshold("10 ms")
    static final class OperationEvent extends LabelledEvent {
        @Label("Bytes")
        @DataAmount
        long bytes;

        static @Nullable Flight timed() {
            OperationEvent event = new OperationEvent();
            if (!event.isEnabled()) {
                return null;
            }
            event.begin();
            return new Flight(event);
        }
    }

    @Name("io.kvbridge.Failure")
    @Label("Failure")
    @Description("An operation's verdict is a failure")
    static final class FailureEvent extends LabelledEvent {
        @Label("Detail")
        String detail = "";
    }

    @Name("io.kvbridge.Quarantine")
    @Label("Quarantine")
    @Description("An operation has no proof that it has stopped, so its memory stays held")
    static final class QuarantineEvent extends LabelledEvent {
        @Label("Detail")
        String detail = "";
    }
}
