package com.amd.okra;

import java.io.File;
import java.net.URISyntaxException;
import java.security.CodeSource;

/** A device and its queue. Failures are statuses of okra.h, or {@link #isValid}. */
public class OkraContext {
    public static int version = 1;

    private final long contextHandle; // The library reads it by name.

    static {
        loadLibrary();
    }

    /** The one beside this jar, or else on java.library.path. */
    private static void loadLibrary() {
        String name = "okra_" + System.getProperty("os.arch").replace("amd64", "x86_64");
        File beside = new File(jarFolder(), System.mapLibraryName(name));
        if (beside.isAbsolute() && beside.isFile()) {
            System.load(beside.getPath());
        } else {
            System.loadLibrary(name);
        }
    }

    private static File jarFolder() {
        CodeSource source = OkraContext.class.getProtectionDomain().getCodeSource();
        try {
            return source == null ? null : new File(source.getLocation().toURI()).getParentFile();
        } catch (URISyntaxException | IllegalArgumentException notAFile) {
            return null;
        }
    }

    /** On the first device that shares the host's address space. */
    public OkraContext() {
        contextHandle = createOkraContextJNI(null);
    }

    /** On a device of {@link #getDeviceNames}. One with memory of its own takes no objects. */
    public OkraContext(int device) {
        contextHandle = createDeviceContextJNI(device);
    }

    public boolean isValid() {
        return contextHandle != 0;
    }

    public static String[] getDeviceNames() {
        String names = getDeviceNamesJNI();
        return names == null || names.isEmpty() ? new String[0] : names.split("\n");
    }

    /** Why this thread's latest failed call failed; null if lanewise could not start. */
    public static native String getLastError();

    public native int dispose();

    /** Whether the reason for each failure is printed to stderr. */
    public native void setVerbose(boolean verbose);

    /** Has no effect: memory is always coherent. */
    public static native int setCoherence(boolean coherent);

    public static native boolean getCoherence();

    public static native boolean isSimulator();

    /** Has no effect. */
    public static native void useRefHandle(long handle);

    static native long createRefHandle(Object object);

    native long createKernelJNI(String source, String entry);

    native long linkKernelJNI(byte[][] modules, String entry);

    private static native long createOkraContextJNI(int[] unused);

    private static native long createDeviceContextJNI(int device);

    private static native String getDeviceNamesJNI();
}
