/** Host memory as a device, and the API's handles on GPUs and planes. */
package io.kvbridge.internal.device;
