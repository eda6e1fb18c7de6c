import com.amd.okra.OkraContext;
import com.amd.okra.OkraKernel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Squares some numbers with the kernel in a file, which may be HSAIL or OpenCL C.
 *
 * <pre>
 * lanewise sdk sdk
 * java -cp sdk/lib/okra.jar Squares.java squares.hsail
 * </pre>
 */
public class Squares {
    public static void main(String[] arguments) throws Exception {
        OkraContext context = new OkraContext();
        check(context.isValid());
        OkraKernel kernel = new OkraKernel(context, Files.readString(Path.of(arguments[0])), "&run");
        check(kernel.isValid());

        float[] in = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
        float[] out = new float[in.length];
        check(kernel.setLaunchAttributes(in.length) == 0);
        check(kernel.dispatchWithArgsUsingRawArrays(out, in) == 0);
        for (float square : out) {
            System.out.println(square);
        }
        context.dispose();
    }

    static void check(boolean succeeded) {
        if (!succeeded) throw new IllegalStateException(OkraContext.getLastError());
    }
}
