import java.nio.ByteOrder
import kotlin.math.exp
/** Reads Model Maker's offsets and scores, by the anchors in the model's metadata. Its boxes are in fractions of the picture. */
private class Decoder(model: ByteBuffer) {
    private val anchors = anchorsOf(Table(model.duplicate().order(ByteOrder.LITTLE_ENDIAN)))

    fun decode(outputs: List<FloatArray>, threshold: Float): List<Box> {
        val (offsets, scores) = listOf({{ decoder.outputs | join(", ") }}).map { outputs[it] }
{% set score = "scores[anchor * CLASSES + kind]" %}
        return best(anchors.size, threshold, { anchor, kind -> {{ "1 / (1 + exp(-%s))" % score if decoder.sigmoid else score }} }) { anchor ->
            val (x, y, width, height) = anchors[anchor]
            val (dx, dy, dw, dh) = listOf(1, 0, 3, 2).mapIndexed { i, place -> offsets[4 * anchor + place] / SCALES[i] }
{% if decoder.exponential %}
            listOf(x + dx * width, y + dy * height, exp(minOf(dw, 20f)) * width, exp(minOf(dh, 20f)) * height)
{% else %}
            listOf(x + dx * width, y + dy * height, dw * width, dh * height)
{% endif %}
        }
    }

    /** Fields are numbered as in LiteRT's schema.fbs, metadata_schema.fbs and object_detector_metadata_schema.fbs. */
    private fun anchorsOf(model: Table): List<FloatArray> {
        fun List<Table>.named(name: String) = first { it.bytes(0) == ByteBuffer.wrap(name.toByteArray()) }
        val metadata = Table(model.tables(4)[model.tables(6).named("TFLITE_METADATA").int(1)].bytes(0))
        val options = Table(metadata.tables(3)[0].tables(9).named("DETECTOR_METADATA").bytes(1))
        return options.table(1).table(0).tables(0).map { anchor -> FloatArray(4) { anchor.float(it) } }
    }

{% filter indent(4, true) %}
{% include "table.kt" %}
{% endfilter %}

    private companion object {
        val SCALES = floatArrayOf({{ decoder.scales | floats }})
{% filter indent(4, true) %}
{% include "detector/best.kt" %}
{% endfilter %}
    }
}
