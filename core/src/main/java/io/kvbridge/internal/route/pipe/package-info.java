/** Routes on which each side's own threads move the bytes, such as TCP and the shared-memory ring. */
package io.kvbridge.internal.route.pipe;
