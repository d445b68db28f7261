import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.channels.FileChannel
import org.tensorflow.lite.Interpreter
{% if gpu %}
import android.util.Log
import org.tensorflow.lite.gpu.GpuDelegate
{% endif %}
private class DetectorEngine(context: Context) {
    val model: ByteBuffer = context.assets.openFd({{ asset | string }}).use { file ->
        file.createInputStream().channel.map(FileChannel.MapMode.READ_ONLY, file.startOffset, file.declaredLength)
    }
{% if gpu %}
    private var gpu: GpuDelegate? = null

    // The GPU is tried on every phone, since LiteRT's list of those that suit it lacks all newer ones.
    private var interpreter = try {
        gpu = GpuDelegate()
        Interpreter(model, Interpreter.Options().addDelegate(gpu!!))
    } catch (error: RuntimeException) {
        withoutGpu(error)
    } catch (error: LinkageError) {
        withoutGpu(error)
    }
{% else %}
    private val interpreter = onCpu()
{% endif %}
    val input = buffer(interpreter.getInputTensor(0).numBytes())
    private val outputs = List(interpreter.outputTensorCount) { buffer(interpreter.getOutputTensor(it).numBytes()) }

    fun run(): List<FloatArray> {
{% if gpu %}
        try {
            infer()
        } catch (error: RuntimeException) {
            if (gpu == null) throw error
            interpreter.close()
            interpreter = withoutGpu(error)
            infer()
        }
{% else %}
        infer()
{% endif %}
        return listOf(
{% for output in outputs %}
            {{ output }}{{ "" if loop.last else "," }}
{% endfor %}
        )
    }

    fun close() {
        interpreter.close()
{% if gpu %}
        gpu?.close()
{% endif %}
    }

    // LiteRT moves the position of a buffer that it fills, so it is given copies that share the bytes.
    private fun infer() = interpreter.runForMultipleInputsOutputs(
        arrayOf<Any>(input), outputs.indices.associateWith { outputs[it].duplicate().order(ByteOrder.nativeOrder()) }
    )

    private fun onCpu() = Interpreter(model, Interpreter.Options().setNumThreads(4))
{% if gpu %}

    private fun withoutGpu(cause: Throwable): Interpreter {
        Log.w("Detector", "The GPU failed, so the CPU takes over", cause)
        gpu?.close()
        gpu = null
        return onCpu()
    }
{% endif %}

    private fun buffer(bytes: Int): ByteBuffer = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder())

    private fun floats(index: Int) = FloatArray(outputs[index].capacity() / 4).also { outputs[index].asFloatBuffer().get(it) }
{% if "dequantized" in outputs | join %}

    /** `mask` is 255 for uint8, and -1 for int8. */
    private fun dequantized(index: Int, mask: Int, scale: Float, zero: Int): FloatArray {
        val bytes = ByteArray(outputs[index].capacity()).also { outputs[index].duplicate().get(it) }
        return FloatArray(bytes.size) { ((bytes[it].toInt() and mask) - zero) * scale }
    }
{% endif %}
}
