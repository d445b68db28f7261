package org.tensorflow.lite

import java.io.File
import java.nio.ByteBuffer

class Tensor(val file: File) {
    fun numBytes() = file.length().toInt()
}

/** Replays one inference that LiteRT made, from the files `input`, `0`, `1`... in `recording`. */
class Interpreter(model: ByteBuffer, val options: Options) {
    class Options {
        fun setNumThreads(count: Int) = apply { check(count > 0) }
        fun addDelegate(delegate: AutoCloseable) = also { delegate.hashCode() }
    }

    init {
        check(model.get(4).toInt() == 84) { "not a .tflite" }
    }

    val outputTensorCount = (0..9).count { getOutputTensor(it).file.exists() }
    fun getInputTensor(index: Int) = Tensor(File(recording, "input")).also { check(index == 0) }
    fun getOutputTensor(index: Int) = Tensor(File(recording, "$index"))

    fun runForMultipleInputsOutputs(inputs: Array<Any>, outputs: Map<Int, Any>) {
        check(inputs.single() == ByteBuffer.wrap(getInputTensor(0).file.readBytes())) { "not the recorded input" }
        for ((index, buffer) in outputs) (buffer as ByteBuffer).put(getOutputTensor(index).file.readBytes())
    }

    fun close() {}

    companion object {
        lateinit var recording: File
    }
}
