/** The immutable values behind the API's interfaces. They need no lock and know no bridge. */
package io.kvbridge.internal.value;
