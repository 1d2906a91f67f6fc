/** Operations that involve no other bridge: copies within this one, and reads from foreign peers. */
package io.kvbridge.internal.local;
