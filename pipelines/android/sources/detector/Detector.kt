import android.content.Context
import android.graphics.Bitmap
import java.io.Closeable
{% set picture = interface.input %}

{% include "detector/box.kt" %}

/** Make it, use it and close it on one background thread. `threshold` is the least score of a box. */
class Detector(context: Context, var threshold: Float = {{ threshold | floats }}) : Closeable {
    private val engine = DetectorEngine(context)
    private val decoder = Decoder{{ "(engine.model)" if decoding == "anchored" else "" }}
    private val pixels = IntArray(WIDTH * HEIGHT)
    private val channels = {{ element }}Array(3 * WIDTH * HEIGHT)
{% if picture.normalisation %}

    // What the model takes for each of the 256 levels of red, then of green, then of blue.
    private val levels = {{ element }}Array(3 * 256) {
        val mean = floatArrayOf({{ picture.normalisation[0] | floats(3) }})[it / 256]
        val deviation = floatArrayOf({{ picture.normalisation[1] | floats(3) }})[it / 256]
{% if limits %}
        val steps = (it % 256 - mean) / deviation / {{ (picture.quantization[0] or 1) | floats }}
        (Math.rint(steps.toDouble()).toInt() + {{ picture.quantization[1] }}).coerceIn({{ limits.min }}, {{ limits.max }}).to{{ element }}()
{% else %}
        (it % 256 - mean) / deviation
{% endif %}
    }
{% endif %}

    /** The objects in an upright bitmap of any size, best first. */
    fun detect(bitmap: Bitmap): List<Box> {
{% if interface.framing.letterbox %}
        // This model has learnt pictures that keep their shape, between grey bars.
        val gain = minOf(WIDTH.toDouble() / bitmap.width, HEIGHT.toDouble() / bitmap.height)
        val (width, height) = listOf(bitmap.width, bitmap.height).map { maxOf(Math.rint(it * gain).toInt(), 1) }
        val (left, top) = listOf((WIDTH - width) / 2, (HEIGHT - height) / 2)
        pixels.fill({{ "0x%02X%02X%02X" % grey }})
        val scaled = Bitmap.createScaledBitmap(readable(bitmap), width, height, true)
        scaled.getPixels(pixels, top * WIDTH + left, WIDTH, 0, 0, width, height)
        fun x(at: Float) = ((at - left) / width).coerceIn(0f, 1f) * bitmap.width
        fun y(at: Float) = ((at - top) / height).coerceIn(0f, 1f) * bitmap.height
{% else %}
        val scaled = Bitmap.createScaledBitmap(readable(bitmap), WIDTH, HEIGHT, true)
        scaled.getPixels(pixels, 0, WIDTH, 0, 0, WIDTH, HEIGHT)
        fun x(at: Float) = at / WIDTH * bitmap.width
        fun y(at: Float) = at / HEIGHT * bitmap.height
{% endif %}
        return detect(pixels).map { Box(it.label, it.score, x(it.left), y(it.top), x(it.right), y(it.bottom)) }
    }

    /** The same for WIDTH by HEIGHT colours, row by row. */
    fun detect(argb: IntArray): List<Box> {
        require(argb.size == WIDTH * HEIGHT) { "Give $WIDTH by $HEIGHT pixels" }
        for (i in argb.indices) {
            val colour = argb[i]
{% for level in ("colour shr 16", "colour shr 8", "colour") %}
{% set c = loop.index0 %}
{% set place = "%d * argb.size + i" % c if picture.channels_first else "3 * i + %d" % c %}
{% if picture.normalisation %}
            channels[{{ place }}] = levels[{{ 256 * c }} + ({{ level }} and 255)]
{% else %}
            channels[{{ place }}] = ({{ level }} and 255).toByte()
{% endif %}
{% endfor %}
        }
        engine.input.{{ "duplicate" if element == "Byte" else "as%sBuffer" % element }}().put(channels)
        fun x(share: Float) = share.coerceIn(0f, 1f) * WIDTH
        fun y(share: Float) = share.coerceIn(0f, 1f) * HEIGHT
        return decoder.decode(engine.run(), threshold)
            .filter { it.label !in NO_CLASS }
            .map { Box(it.label, it.score, x(it.left), y(it.top), x(it.right), y(it.bottom)) }
    }

    override fun close() = engine.close()

    companion object {
        const val WIDTH = {{ size[0] }}
        const val HEIGHT = {{ size[1] }}
        const val THRESHOLD = {{ threshold | floats }}
        val LABELS = listOf({{ interface.labels | map("string") | join(", ") }})
        private val NO_CLASS = listOf({{ no_class | map("string") | join(", ") }})
    }
}

{% include "detector/%s.kt" % runtime %}

{% include "detector/%s.kt" % decoding %}
