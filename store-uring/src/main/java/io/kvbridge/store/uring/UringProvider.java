package io.kvbridge.store.uring;

import io.kvbridge.bindings.Libc;
import io.kvbridge.store.spi.DiskIo;
import java.io.IOException;
import java.lang.foreign.Linker;

/** Starts a ring for one folder, or says why this machine allows none. */
public final class UringProvider implements DiskIo.Provider {
    @Override
    public DiskIo start() throws IOException {
        if (!"Linux".equals(System.getProperty("os.name"))) {
            throw new IOException("io_uring needs Linux; leave it off to use threads");
        }
        Module module = UringProvider.class.getModule();
        if (!module.isNativeAccessEnabled()) {
            throw new IOException("io_uring makes native calls; start the JVM with --enable-native-access="
                    + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
        Libc.linkWith((descriptor, options) -> Linker.nativeLinker().downcallHandle(descriptor, options));
        try {
            return UringIo.start();
        } catch (IOException e) {
            throw new IOException(
                    "io_uring is not available: " + e.getMessage()
                            + ". It needs Linux 5.6, and both a container's default filter and"
                            + " the sysctl kernel.io_uring_disabled forbid it; allow it, or leave it off to use threads",
                    e);
        }
    }
}
