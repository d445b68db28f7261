import android.content.Context;
import camera.app.*;
import java.io.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import kotlin.Pair;
import kotlin.Unit;

/** The camera app's plain classes. */
public class Film {
    public static void main(String[] given) throws Exception {
        int[] numbers = Arrays.stream(given).skip(3).mapToInt(Integer::parseInt).toArray();
        if (given[0].equals("size")) size(numbers);
        else frame(new File(given[1]), Path.of(given[2]), numbers);
    }

    /** Widths and heights: the screen's, the input's, and the camera's. */
    static void size(int[] n) {
        List<Pair<Integer, Integer>> sizes = new ArrayList<>();
        for (int i = 0; i < n.length; i += 2) sizes.add(new Pair<>(n[i], n[i + 1]));
        System.out.println(kotlin.TuplesKt.toList(FramingKt.frameSize(sizes.subList(2, sizes.size()), sizes.get(0), sizes.get(1))));
    }

    /** The sensor's four numbers; the display's degrees; the view's size; and the strides of luma and of chroma. */
    static void frame(File assets, Path folder, int[] n) throws Exception {
        Framing framing = new Framing(new Sensor(n[0], n[1], n[2], n[3] == 1), n[4], Detector.WIDTH, Detector.HEIGHT);
        Placement placement = new Placement(framing, n[5], n[6]);
        YuvFrame frame = new YuvFrame(
            new Plane(Files.readAllBytes(folder.resolve("y")), n[7], 1),
            new Plane(Files.readAllBytes(folder.resolve("u")), n[8], n[9]),
            new Plane(Files.readAllBytes(folder.resolve("v")), n[8], n[9]));
        int[] argb = new int[Detector.WIDTH * Detector.HEIGHT];
        frame.convert(framing, argb);
        ByteBuffer converted = ByteBuffer.allocate(4 * argb.length);
        converted.asIntBuffer().put(argb);
        Files.write(folder.resolve("argb"), converted.array());

        CompletableFuture<Findings> findings = new CompletableFuture<>();
        try (Analyser analyser = new Analyser(
                new Context(assets),
                found -> { findings.complete(found); return Unit.INSTANCE; },
                error -> { findings.completeExceptionally(error); return Unit.INSTANCE; })) {
            analyser.analyse(frame, framing, 0.2f);
        }
        List<String> boxes = new ArrayList<>();
        for (Box box : findings.get().getBoxes()) boxes.add(Detect.json(placement.inView(box)));
        System.out.printf("{\"boxes\": %s, \"window\": %s, \"preview\": %s}%n",
            boxes, Detect.json(placement.getWindow()), Arrays.toString(placement.previewMatrix()));
    }
}
