import kotlin.math.exp
{% set head = decoder.head %}
/**
 * Turns the head's three outputs into boxes, in fractions of the picture. They list the scales from the finest, each
 * scale's cells row by row, and each cell's anchors in turn.
 */
private object Decoder {
    private const val CLASSES = {{ head.classes }}
    private const val SHARING = {{ head.sharing }} // anchors that read the same class logits
    private const val CANDIDATES = {{ candidates }}
    private const val FLOOR = {{ floor | floats }}
    private const val MAX_IOU = {{ head.nms_iou | floats }}
    private const val MAX_BOXES = {{ head.max_detections }}

    /** `start` is its first anchor. The rest are pairs of x and y: the first cell's centre, the step, anchors' sizes. */
    private class Scale(val start: Int, val columns: Int, val first: FloatArray, val pitch: FloatArray, val sizes: FloatArray)

    private val SCALES = listOf(
{% for start, columns, first, pitch, sizes in scales %}
        Scale(
            {{ start }}, {{ columns }}, floatArrayOf({{ first | floats }}), floatArrayOf({{ pitch | floats }}),
            floatArrayOf({{ sizes | floats }})
        ){{ "" if loop.last else "," }}
{% endfor %}
    )

    fun decode(outputs: List<FloatArray>, threshold: Float): List<Box> {
        val (logits, confidence, offsets) = outputs
{% if head.voting %}
        val least = FLOOR // Boxes below the threshold still vote.
{% else %}
        val least = maxOf(threshold, FLOOR)
{% endif %}
        // No class scores above its anchor's confidence, so nearly all anchors are dropped before any sorting.
        val anchors = confidence.indices.filter { sigmoid(confidence[it]) >= least }
        val found = ArrayList<Box>()
        for (anchor in anchors.sortedByDescending { confidence[it] }.take(CANDIDATES)) {
            val own = logits.copyOfRange(anchor / SHARING * CLASSES, (anchor / SHARING + 1) * CLASSES)
            val peak = own.reduce { a, b -> maxOf(a, b) }
            val odds = own.map { exp(it - peak) }
            val unit = sigmoid(confidence[anchor]) / odds.sum()
            val (left, right) = edges(anchor, 0, offsets)
            val (top, bottom) = edges(anchor, 1, offsets)
            for (kind in odds.indices.filter { odds[it] * unit >= least }) {
                found.add(Box(Detector.LABELS[kind], odds[kind] * unit, left, top, right, bottom))
            }
        }
        val every = found.sortedByDescending { it.score }.take(CANDIDATES)
{% if head.voting %}
        val kept = suppressed(every.filter { it.score >= threshold })
        return kept.map { box -> mean(box, every.filter { it === box || same(it, box) }) }
    }

    /** The box, moved to the mean of its voters, weighted by their squared scores. */
    private fun mean(box: Box, voters: List<Box>): Box {
        val total = voters.map { it.score * it.score }.sum()
        fun edge(of: (Box) -> Float) = voters.map { of(it) * it.score * it.score }.sum() / total
        return Box(box.label, box.score, edge { it.left }, edge { it.top }, edge { it.right }, edge { it.bottom })
{% else %}
        return suppressed(every)
{% endif %}
    }

    /** A box's two edges along x (axis 0) or y (axis 1). */
    private fun edges(anchor: Int, axis: Int, offsets: FloatArray): Pair<Float, Float> {
        val scale = SCALES.last { it.start <= anchor }
        val shapes = scale.sizes.size / 2
        val cell = (anchor - scale.start) / shapes
        val place = if (axis == 0) cell % scale.columns else cell / scale.columns
        val size = scale.sizes[2 * (anchor % shapes) + axis]
        val middle = scale.first[axis] + scale.pitch[axis] * place + offsets[4 * anchor + axis] * size
        val stretch = offsets[4 * anchor + 2 + axis]
        val half = size * exp(minOf(stretch, 1f)) * maxOf(stretch, 1f) / 2
        return Pair((middle - half).coerceIn(0f, 1f), (middle + half).coerceIn(0f, 1f))
    }

    private fun sigmoid(x: Float) = 1 / (1 + exp(-x))

{% include "detector/overlap.kt" %}
}
