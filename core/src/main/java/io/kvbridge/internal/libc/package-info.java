/** The few C library functions that the core calls, linked in one place. */
package io.kvbridge.internal.libc;
