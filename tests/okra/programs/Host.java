import com.amd.okra.OkraContext;
import com.amd.okra.OkraKernel;
import com.amd.okra.OkraUtil;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.Arrays;
import sun.misc.Unsafe;

/** Runs the scenarios that its arguments name, and prints "done". It needs -ea. */
public class Host {
    static final int BAD_GLOBAL_SIZE = 24, BAD_GROUP_SIZE = 25, FAILED = 26, INVALID = 28;
    static final String ADD =
            "kernel void run(global int *out, global int *in) {"
                    + "  out[get_global_id(0)] += in[get_global_id(0)];"
                    + "}";
    static final OkraContext context = new OkraContext();

    static OkraKernel kernel(OkraContext context, String source, int items) {
        OkraKernel kernel = new OkraKernel(context, source, "&run");
        assert kernel.isValid() && kernel.setLaunchAttributes(items) == 0;
        return kernel;
    }

    static void fails(int status, int expected, String words) {
        assert status == expected : status;
        assert OkraContext.getLastError().contains(words) : OkraContext.getLastError();
    }

    static void everyType() {
        String source =
                "// \u00e9 \ud83d\ude00\r\n"
                        + "kernel void run(global uchar *zs, global char *bs, global int *is,"
                        + "  global long *ls, global float *fs, global double *ds,"
                        + "  uchar z, char b, int i, long l, float f, double d) {"
                        + "  zs[1] = z; bs[1] = b; is[1] = i; ls[1] = l; fs[1] = f; ds[1] = d;"
                        + "}";
        boolean[] zs = new boolean[2];
        byte[] bs = new byte[2];
        int[] is = new int[2];
        long[] ls = new long[2];
        float[] fs = new float[2];
        double[] ds = new double[2];
        Object[] all = {zs, bs, is, ls, fs, ds, true, (byte) -2, -3, -1L << 40, .5f, 1e99, "surplus"};
        assert kernel(context, source, 1).dispatchWithArgsUsingRawArrays(all) == 0;
        assert zs[1] && bs[1] == -2 && is[1] == -3 && ls[1] == -1L << 40;
        assert fs[1] == .5f && ds[1] == 1e99;

        int[] twice = {1, 2};
        assert kernel(context, ADD, 2).dispatchWithArgsUsingRawArrays(twice, twice) == 0;
        assert Arrays.equals(twice, new int[] {2, 4});
    }

    static class Point {
        int x = 20, y;
    }

    /** It needs references to be plain addresses. */
    static void objects() throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        long x = unsafe.objectFieldOffset(Point.class.getDeclaredField("x"));
        long y = unsafe.objectFieldOffset(Point.class.getDeclaredField("y"));
        String source =
                "kernel void run(global ulong *points, global char *other, long x, long y) {"
                        + "  *(global int *)(points[1] + y) = *(global int *)(other + x) + 1;"
                        + "}";
        Point[] points = {null, new Point()};
        OkraKernel kernel = kernel(context, source, 1);
        kernel.pushObjectArrayArg(points);
        kernel.pushObjectArg(new Point());
        kernel.pushLongArg(x);
        kernel.pushLongArg(y);
        System.gc(); // They move, and only the kernel refers to the second.
        assert kernel.dispatchKernelWaitComplete() == 0 && points[1].y == 21;

        int[] array = {0};
        String store = "kernel void run(global char *array, int base) { array[base] = 7; }";
        assert kernel(context, store, 1).dispatchWithArgs(array, Unsafe.ARRAY_INT_BASE_OFFSET) == 0;
        assert array[0] == 7;
        assert OkraUtil.okraLibExists() && OkraUtil.getRefHandle(array) != 0;
        assert OkraUtil.getRefHandle(array) == OkraUtil.getRefHandle(array);
    }

    /** As kernels for Java 7 do, it takes a 4-byte reference for an address. */
    static int copyFieldOfElement(int[] out) {
        String source =
                "version 0:95:$full:$large; kernel &run(kernarg_u64 %out, kernarg_u64 %in) {"
                        + "ld_kernarg_u64 $d0, [%in]; ld_global_u32 $s0, [$d0];"
                        + "cvt_u64_u32 $d0, $s0; add_u64 $d0, $d0, 12; ld_global_u32 $s0, [$d0];"
                        + "ld_kernarg_u64 $d0, [%out]; st_global_u32 $s0, [$d0]; };";
        Point[] points = {new Point()};
        return kernel(context, source, 1).dispatchWithArgsUsingRawArrays(out, points);
    }

    static void lowHeap() {
        int[] out = {0};
        assert copyFieldOfElement(out) == 0 && out[0] == 20;
    }

    static void highHeap() {
        fails(copyFieldOfElement(new int[1]), FAILED, "-Xmx1g");
    }

    static void objectsAreRefused() {
        int[] values = {1};
        OkraKernel kernel = kernel(context, ADD, 1);
        fails(kernel.dispatchWithArgs(values, values), FAILED, "-XX:+UseParallelGC");
        assert kernel.dispatchWithArgsUsingRawArrays(values, values) == 0 && values[0] == 2;
    }

    static void badInput() {
        assert !new OkraKernel(context, "\n oops", "run").isValid();
        assert OkraContext.getLastError().contains("2:2: error");
        OkraKernel invalid = new OkraKernel(context, (String) null, "run");
        fails(invalid.pushIntArg(1), INVALID, "not a kernel");
        assert !new OkraKernel(context, ADD, null).isValid();
        assert !new OkraKernel(context, new byte[][] {null}, "run").isValid();
        assert !new OkraContext(-1).isValid();

        int[] values = {1};
        OkraKernel kernel = kernel(context, ADD, 1);
        fails(kernel.dispatchWithArgsUsingRawArrays((Object) values), INVALID, "in is missing");
        fails(kernel.setLaunchAttributes(1, -1), BAD_GROUP_SIZE, "-1");
        fails(kernel.setLaunchAttributes(-1), BAD_GLOBAL_SIZE, "-1");
        fails(kernel.dispatchWithArgsUsingRawArrays(values, values), BAD_GLOBAL_SIZE, "setLaunch");
        assert values[0] == 1 && kernel.dispose() == 0 && kernel.clearArgs() == INVALID;

        OkraContext other = new OkraContext();
        OkraKernel orphan = kernel(other, ADD, 1);
        assert other.dispose() == 0 && other.dispose() == INVALID && orphan.clearArgs() == INVALID;
    }

    static void linking() {
        byte[][] modules = {
            "int seven(void) { return 7; }".getBytes(),
            "int seven(void); kernel void run(global int *x) { *x = seven(); }".getBytes(),
        };
        int[] out = {0};
        OkraKernel kernel = new OkraKernel(context, modules, "run");
        kernel.setLaunchAttributes(1);
        assert kernel.dispatchWithArgsUsingRawArrays((Object) out) == 0 && out[0] == 7;
    }

    static void simulator() {
        assert OkraContext.getDeviceNames().length == 2;
        int[] out = {1, 2}, in = {10, 20};
        OkraKernel kernel = kernel(new OkraContext(1), ADD, 2);
        assert kernel.dispatchWithArgsUsingRawArrays(out, in) == 0;
        System.gc();
        assert kernel.dispatchKernelWaitComplete() == 0 && Arrays.equals(out, new int[] {21, 42});
        fails(kernel.dispatchWithArgs(out, in), INVALID, "no objects");
    }

    static void abandonedKernelsLetGo() {
        WeakReference<int[]> array = abandonKernel();
        for (int i = 0; i < 10 && array.get() != null; i++) {
            kernel(context, ADD, 1).dispose();
            System.gc();
        }
        assert array.get() == null;
    }

    static WeakReference<int[]> abandonKernel() {
        int[] array = {0};
        kernel(context, ADD, 1).pushIntArrayArg(array);
        return new WeakReference<>(array);
    }

    static void threadsAndCollections() throws InterruptedException {
        Thread[] threads = new Thread[4];
        Arrays.setAll(threads, unused -> new Thread(Host::addOften));
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }

    static void addOften() {
        OkraKernel kernel = kernel(context, ADD, 1);
        int[] sum = {0};
        for (int i = 0; i < 100; i++) {
            int[] garbage = new int[50_000];
            garbage[0] = 1;
            kernel.dispatchWithArgsUsingRawArrays(sum, garbage);
        }
        if (sum[0] != 100) System.out.println("the sum is " + sum[0]);
    }

    public static void main(String[] scenarios) throws Exception {
        context.setVerbose(false);
        assert OkraContext.setCoherence(false) == 0 && OkraContext.getCoherence();
        assert !OkraContext.isSimulator();
        for (String scenario : scenarios) {
            Host.class.getDeclaredMethod(scenario).invoke(null);
        }
        System.out.println("done");
    }
}
