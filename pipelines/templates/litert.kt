import android.content.Context
import android.graphics.Bitmap
import java.io.Closeable
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.channels.FileChannel
{% if head %}
import kotlin.math.exp
import kotlin.math.max
import kotlin.math.min
{% endif %}
import org.tensorflow.lite.Interpreter
{% if head %}
import org.tensorflow.lite.gpu.CompatibilityList
import org.tensorflow.lite.gpu.GpuDelegate
{% endif %}

{% include "box.kt" %}

/** Make it, use it and close it on one background thread. */
class Detector(context: Context, private val threshold: Float = {{ floats(threshold) }}) : Closeable {
    private val model = context.assets.openFd({{ string(asset) }}).use { file ->
        file.createInputStream().channel.map(FileChannel.MapMode.READ_ONLY, file.startOffset, file.declaredLength)
    }
{% if head %}
    private val gpu = if (CompatibilityList().use { it.isDelegateSupportedOnThisDevice }) GpuDelegate() else null
    private val interpreter = Interpreter(model, Interpreter.Options().apply {
        if (gpu != null) addDelegate(gpu) else setNumThreads(4)
    })
{% else %}
    private val interpreter = Interpreter(model, Interpreter.Options().setNumThreads(4))
{% endif %}
    private val pixels = IntArray(WIDTH * HEIGHT)
    private val input = buffer(interpreter.getInputTensor(0).numBytes())
    private val outputs = List(interpreter.outputTensorCount) { buffer(interpreter.getOutputTensor(it).numBytes()) }

    /** The objects in an upright bitmap of any size, best first. */
    fun detect(bitmap: Bitmap): List<Box> {
        Bitmap.createScaledBitmap(bitmap, WIDTH, HEIGHT, true).getPixels(pixels, 0, WIDTH, 0, 0, WIDTH, HEIGHT)
        input.rewind()
{% if normalisation %}
        for (pixel in pixels) for (c in 0..2) input.putFloat((((pixel shr (16 - 8 * c)) and 255) - MEAN[c]) / STD[c])
{% else %}
        for (pixel in pixels) input.put((pixel shr 16).toByte()).put((pixel shr 8).toByte()).put(pixel.toByte())
{% endif %}
        input.rewind()
        outputs.forEach { it.rewind() }
        interpreter.runForMultipleInputsOutputs(arrayOf<Any>(input), outputs.indices.associateWith { outputs[it] })
        val width = bitmap.width.toFloat()
        val height = bitmap.height.toFloat()
{% if head %}
        return Decoder.decode(output(0), output(1), output(2), threshold, width, height)
{% else %}
{% set left, top, right, bottom = interface.box_order %}
        val boxes = output({{ interface.outputs[0] }})
        val classes = output({{ interface.outputs[1] }})
        val scores = output({{ interface.outputs[2] }})
        val count = output({{ interface.outputs[3] }})[0].toInt()
        return (0 until count).filter { scores[it] >= threshold }.map {
            Box(
                LABELS[classes[it].toInt()], scores[it],
                boxes[4 * it + {{ left }}] * width, boxes[4 * it + {{ top }}] * height,
                boxes[4 * it + {{ right }}] * width, boxes[4 * it + {{ bottom }}] * height
            )
        }
{% endif %}
    }

    override fun close() {
        interpreter.close()
{% if head %}
        gpu?.close()
{% endif %}
    }

    private fun buffer(bytes: Int) = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder())

    private fun output(index: Int): FloatArray {
        outputs[index].rewind()
        return FloatArray(outputs[index].capacity() / 4).also { outputs[index].asFloatBuffer().get(it) }
    }

    companion object {
        const val WIDTH = {{ size[0] }}
        const val HEIGHT = {{ size[1] }}
        val LABELS = listOf({{ labels }})
{% if normalisation %}
        private val MEAN = floatArrayOf({{ floats(np.broadcast_to(normalisation[0], 3)) }})
        private val STD = floatArrayOf({{ floats(np.broadcast_to(normalisation[1], 3)) }})
{% endif %}
    }
}
{% if head %}

{% include "decoder.kt" %}
{% endif %}
