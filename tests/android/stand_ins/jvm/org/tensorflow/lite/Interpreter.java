package org.tensorflow.lite;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Map;

/** Replays one inference that LiteRT made, from the files `input`, `0`, `1`... in `recording`. */
public class Interpreter {
    public static File recording;
    public static String gpuFails = "never"; // or when: linking, loading or running
    public static boolean ranOnGpu;
    public static int open; // interpreters and delegates

    public static class Options {
        boolean gpu;

        public Options setNumThreads(int count) { return this; }
        public Options addDelegate(Delegate delegate) { gpu = true; return this; }
    }

    private final boolean gpu;

    public Interpreter(ByteBuffer model, Options options) {
        if (!model.isDirect() || model.get(4) != 'T') throw new AssertionError("not a mapped .tflite");
        gpu = options.gpu;
        if (gpu && gpuFails.equals("loading")) throw new IllegalArgumentException("Failed to apply delegate");
        open++;
    }

    public int getOutputTensorCount() { return recording.list((folder, name) -> name.matches("\\d")).length; }
    public Tensor getInputTensor(int index) { return () -> recorded("input").capacity(); }
    public Tensor getOutputTensor(int index) { return () -> recorded("" + index).capacity(); }

    public void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs) {
        if (gpu && gpuFails.equals("running")) throw new IllegalArgumentException("Failed to run on the given Interpreter");
        if (!inputs[0].equals(recorded("input"))) throw new AssertionError("not the recorded input");
        outputs.forEach((index, buffer) -> ((ByteBuffer) buffer).put(recorded("" + index)));
        ranOnGpu = gpu;
    }

    public void close() { open--; }

    private static ByteBuffer recorded(String name) {
        try {
            return ByteBuffer.wrap(Files.readAllBytes(new File(recording, name).toPath()));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
