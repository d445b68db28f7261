import android.content.Context;
import android.graphics.Bitmap;
import java.io.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import org.tensorflow.lite.Interpreter;

/** PACKAGE ASSETS RECORDING WIDTH HEIGHT THRESHOLD GPU_FAILS: that package's Detector, twice, on a hardware bitmap. */
public class Detect {
    public static void main(String[] given) throws Exception {
        Interpreter.recording = new File(given[2]);
        Interpreter.gpuFails = given[6];
        IntBuffer stored = ByteBuffer.wrap(Files.readAllBytes(Path.of(given[2], "argb"))).asIntBuffer();
        int[] argb = new int[stored.remaining()];
        stored.get(argb);
        Bitmap bitmap = new Bitmap(Integer.parseInt(given[3]), Integer.parseInt(given[4]), Bitmap.Config.HARDWARE, argb);
        Class<?> kind = Class.forName(given[0] + ".Detector");
        List<String> boxes = new ArrayList<>();
        try (Closeable detector = (Closeable) kind.getConstructor(Context.class, float.class)
                .newInstance(new Context(new File(given[1])), Float.parseFloat(given[5]))) {
            kind.getMethod("detect", Bitmap.class).invoke(detector, bitmap);
            for (Object box : (List<?>) kind.getMethod("detect", Bitmap.class).invoke(detector, bitmap)) boxes.add(json(box));
        }
        System.out.printf("{\"boxes\": %s, \"gpu\": %s, \"open\": %d}%n", boxes, Interpreter.ranOnGpu, Interpreter.open);
    }

    /** As `squeezedet detect` prints one. */
    static String json(Object box) throws Exception {
        List<Object> parts = new ArrayList<>();
        for (String name : List.of("Label", "Score", "Left", "Top", "Right", "Bottom")) {
            parts.add(box.getClass().getMethod("get" + name).invoke(box));
        }
        StringBuilder label = new StringBuilder();
        parts.get(0).toString().chars().forEach(unit -> label.append(String.format("\\u%04x", unit)));
        return String.format("{\"label\": \"%s\", \"score\": %s, \"box\": %s}", label, parts.get(1), parts.subList(2, 6));
    }
}
