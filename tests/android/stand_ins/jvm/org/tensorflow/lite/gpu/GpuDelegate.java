package org.tensorflow.lite.gpu;

import org.tensorflow.lite.Delegate;
import org.tensorflow.lite.Interpreter;

public class GpuDelegate implements Delegate {
    public GpuDelegate() {
        if (Interpreter.gpuFails.equals("linking")) throw new UnsatisfiedLinkError("no GPU library");
        Interpreter.open++;
    }

    public void close() { Interpreter.open--; }
}
