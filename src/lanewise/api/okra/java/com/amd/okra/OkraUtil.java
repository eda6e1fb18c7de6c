package com.amd.okra;

import java.util.IdentityHashMap;
import java.util.Map;

/** For generators of HSAIL, which may run where the library is not installed. */
public class OkraUtil {
    private static final boolean LIBRARY_EXISTS = libraryLoads();
    private static final Map<Object, Long> HANDLES = new IdentityHashMap<>();

    private static boolean libraryLoads() {
        try {
            return OkraContext.version > 0;
        } catch (LinkageError absent) {
            return false;
        }
    }

    public static boolean okraLibExists() {
        return LIBRARY_EXISTS;
    }

    /**
     * A JNI global reference, which keeps the object alive for good. Without the library, it is a
     * number that only tells objects apart.
     */
    public static synchronized long getRefHandle(Object object) {
        Long handle = HANDLES.get(object);
        if (handle == null) {
            handle = LIBRARY_EXISTS ? OkraContext.createRefHandle(object) : 8L * (HANDLES.size() + 1);
            HANDLES.put(object, handle);
        }
        return handle;
    }
}
