package com.amd.okra;

/** A kernel with its arguments, for one thread at a time. Methods return a status of okra.h. */
public class OkraKernel {
    private final long kernelHandle; // The library reads it by name.

    /** From HSAIL of any dialect, or OpenCL C. */
    public OkraKernel(OkraContext context, String source, String entry) {
        kernelHandle = context.createKernelJNI(source, entry);
    }

    /** From modules that are linked together: source text, BRIG or SPIR-V. */
    public OkraKernel(OkraContext context, byte[][] modules, String entry) {
        kernelHandle = context.linkKernelJNI(modules, entry);
    }

    public boolean isValid() {
        return kernelHandle != 0;
    }

    public native int dispose();

    public native int pushBooleanArg(boolean value);

    public native int pushByteArg(byte value);

    public native int pushIntArg(int value);

    public native int pushLongArg(long value);

    public native int pushFloatArg(float value);

    public native int pushDoubleArg(double value);

    // The kernel gets the address of an array's first element.

    public native int pushBooleanArrayArg(boolean[] array);

    public native int pushByteArrayArg(byte[] array);

    public native int pushIntArrayArg(int[] array);

    public native int pushLongArrayArg(long[] array);

    public native int pushFloatArrayArg(float[] array);

    public native int pushDoubleArrayArg(double[] array);

    public int pushObjectArrayArg(Object[] array) {
        return pushObjectArrayArgJNI(array);
    }

    /** The kernel gets the address of the object's header, and must know the JVM's layout. */
    public int pushObjectArg(Object object) {
        return pushObjectArgJNI(object);
    }

    public native int clearArgs();

    /** One dimension. With a group size of 0, the library picks one. */
    public native int setLaunchAttributes(int workItems, int groupSize);

    public int setLaunchAttributes(int workItems) {
        return setLaunchAttributes(workItems, 0);
    }

    public int dispatchKernelWaitComplete() {
        return dispatchKernelWaitCompleteJNI();
    }

    /** Replaces the arguments and runs the kernel. Arrays are passed as objects. */
    public int dispatchWithArgs(Object... arguments) {
        return dispatch(arguments, false);
    }

    /** Replaces the arguments and runs the kernel. Arrays are passed as their elements. */
    public int dispatchWithArgsUsingRawArrays(Object... arguments) {
        return dispatch(arguments, true);
    }

    private int dispatch(Object[] arguments, boolean rawArrays) {
        int status = clearArgs();
        for (int i = 0; status == 0 && i < arguments.length; i++) {
            status = push(arguments[i], rawArrays);
        }
        return status == 0 ? dispatchKernelWaitComplete() : status;
    }

    private int push(Object argument, boolean rawArrays) {
        if (argument instanceof Boolean) return pushBooleanArg((Boolean) argument);
        if (argument instanceof Byte) return pushByteArg((Byte) argument);
        if (argument instanceof Integer) return pushIntArg((Integer) argument);
        if (argument instanceof Long) return pushLongArg((Long) argument);
        if (argument instanceof Float) return pushFloatArg((Float) argument);
        if (argument instanceof Double) return pushDoubleArg((Double) argument);
        if (rawArrays) {
            if (argument instanceof boolean[]) return pushBooleanArrayArg((boolean[]) argument);
            if (argument instanceof byte[]) return pushByteArrayArg((byte[]) argument);
            if (argument instanceof int[]) return pushIntArrayArg((int[]) argument);
            if (argument instanceof long[]) return pushLongArrayArg((long[]) argument);
            if (argument instanceof float[]) return pushFloatArrayArg((float[]) argument);
            if (argument instanceof double[]) return pushDoubleArrayArg((double[]) argument);
            if (argument instanceof Object[]) return pushObjectArrayArg((Object[]) argument);
        }
        return pushObjectArg(argument);
    }

    private native int pushObjectArgJNI(Object object);

    private native int pushObjectArrayArgJNI(Object[] array);

    private native int dispatchKernelWaitCompleteJNI();
}
