import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** For each line, keeps a buffer of 32 MiB that the JVM gets from malloc. */
public class DirectBuffers {
    static final List<ByteBuffer> KEPT = new ArrayList<>();

    static void keepBuffer() {
        KEPT.add(ByteBuffer.allocateDirect(32 << 20));
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (System.out.println("ready"); input.readLine() != null; System.out.println("done"))
            keepBuffer();
    }
}
