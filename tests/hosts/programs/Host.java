/** A Java host. The JVM relies on its SIGSEGV handler, for null pointers and stack overflows. */
public class Host {
    static native void compute();

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        Thread other = new Thread(Host::compute);
        other.start();
        compute();
        other.join();
        try {
            recurse(0);
        } catch (StackOverflowError expected) {
            System.out.println("done");
        }
    }
}
