{% set first, pitch = head.centre_grid() %}
/** Turns the head's three outputs into boxes. They list the cells row by row, and each cell's anchors in turn. */
object Decoder {
    private const val CLASSES = {{ head.classes }}
    private const val SHARING = {{ head.sharing }} // anchors that read the same class logits
    private const val COLUMNS = {{ head.grid[0] }}
    private const val CANDIDATES = {{ candidates }}
    private const val MAX_IOU = {{ floats(head.nms_iou) }}
    private const val MAX_BOXES = {{ head.max_detections }}
    // Pairs of x and y, in fractions of the picture: the first cell's centre, the step to the next, the anchors' sizes.
    private val FIRST = floatArrayOf({{ floats(first / head.input_size) }})
    private val PITCH = floatArrayOf({{ floats(pitch / head.input_size) }})
    private val ANCHORS = floatArrayOf(
{% for anchor in head.anchors %}
        {{ floats(np.divide(anchor, head.input_size)) }}{{ "" if loop.last else "," }}
{% endfor %}
    )

    fun decode(
        logits: FloatArray, confidence: FloatArray, offsets: FloatArray, threshold: Float, width: Float, height: Float
    ): List<Box> {
{% if head.voting %}
        val least = {{ floats(floor) }} // Boxes below the threshold still vote.
{% else %}
        val least = max(threshold, {{ floats(floor) }})
{% endif %}
        // No class scores above its anchor's confidence, so nearly all anchors are dropped before any sorting.
        val anchors = confidence.indices.filter { sigmoid(confidence[it]) >= least }
        val found = ArrayList<Box>()
        for (anchor in anchors.sortedByDescending { confidence[it] }.take(CANDIDATES)) {
            val own = logits.copyOfRange(anchor / SHARING * CLASSES, (anchor / SHARING + 1) * CLASSES)
            val peak = own.reduce { a, b -> max(a, b) }
            val odds = own.map { exp(it - peak) }
            val unit = sigmoid(confidence[anchor]) / odds.sum()
            val (left, right) = edges(anchor, 0, offsets)
            val (top, bottom) = edges(anchor, 1, offsets)
            for (kind in odds.indices.filter { odds[it] * unit >= least }) {
                val label = Detector.LABELS[kind]
                found.add(Box(label, odds[kind] * unit, left * width, top * height, right * width, bottom * height))
            }
        }
        val every = found.sortedByDescending { it.score }.take(CANDIDATES)
        val kept = ArrayList<Box>()
        for (box in every) {
            if (box.score >= threshold && kept.size < MAX_BOXES && kept.none { same(it, box) }) kept.add(box)
        }
{% if head.voting %}
        return kept.map { box -> mean(box, every.filter { it === box || same(it, box) }) }
    }

    /** The box, moved to the mean of its voters, weighted by their squared scores. */
    private fun mean(box: Box, voters: List<Box>): Box {
        val total = voters.map { it.score * it.score }.sum()
        fun edge(of: (Box) -> Float) = voters.map { of(it) * it.score * it.score }.sum() / total
        return Box(box.label, box.score, edge { it.left }, edge { it.top }, edge { it.right }, edge { it.bottom })
{% else %}
        return kept
{% endif %}
    }

    private fun same(a: Box, b: Box) = a.label == b.label && iou(a, b) > MAX_IOU

    /** A box's two edges along x (axis 0) or y (axis 1). */
    private fun edges(anchor: Int, axis: Int, offsets: FloatArray): Pair<Float, Float> {
        val shapes = ANCHORS.size / 2
        val cell = anchor / shapes
        val place = if (axis == 0) cell % COLUMNS else cell / COLUMNS
        val size = ANCHORS[2 * (anchor % shapes) + axis]
        val middle = FIRST[axis] + PITCH[axis] * place + offsets[4 * anchor + axis] * size
        val stretch = offsets[4 * anchor + 2 + axis]
        val half = size * exp(min(stretch, 1f)) * max(stretch, 1f) / 2
        return Pair((middle - half).coerceIn(0f, 1f), (middle + half).coerceIn(0f, 1f))
    }

    private fun sigmoid(x: Float) = 1 / (1 + exp(-x))

    private fun iou(a: Box, b: Box): Float {
        val wide = max(min(a.right, b.right) - max(a.left, b.left), 0f)
        val high = max(min(a.bottom, b.bottom) - max(a.top, b.top), 0f)
        val both = (a.right - a.left) * (a.bottom - a.top) + (b.right - b.left) * (b.bottom - b.top)
        return wide * high / max(both - wide * high, 1e-9f)
    }
}
