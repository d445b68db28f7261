{% set left, top, right, bottom = decoder.box_order %}
/** Reads the four standard outputs. Its boxes are in fractions of the picture. */
private object Decoder {
    fun decode(outputs: List<FloatArray>, threshold: Float): List<Box> {
        val (boxes, classes, scores, count) = listOf({{ decoder.outputs | join(", ") }}).map { outputs[it] }
        return (0 until Math.round(count[0])).filter { scores[it] >= threshold }.map { i ->
            fun edge(side: Int) = boxes[4 * i + side]
            val label = Detector.LABELS.getOrElse(Math.round(classes[i])) { "" }
            Box(label, scores[i], edge({{ left }}), edge({{ top }}), edge({{ right }}), edge({{ bottom }}))
        }.sortedByDescending { it.score }
    }
}
