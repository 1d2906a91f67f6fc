/** Counters, rates and Flight Recorder events. They are written under the monitor, and decide nothing. */
package io.kvbridge.internal.observe;
