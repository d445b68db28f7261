    private const val CLASSES = {{ decoder.classes }}
    private const val CANDIDATES = {{ candidates }}
    private const val FLOOR = {{ floor | floats }}
    private const val MAX_IOU = {{ max_iou | floats }}
    private const val MAX_BOXES = {{ max_boxes }}

    /** Each of `count` anchors as its best class. `box` gives its middle's x and y, its width and its height. */
    inline fun best(count: Int, threshold: Float, score: (Int, Int) -> Float, box: (Int) -> List<Float>): List<Box> {
        val found = ArrayList<Box>()
        for (anchor in 0 until count) {
            var kind = 0
            var peak = score(anchor, 0)
            for (other in 1 until CLASSES) {
                val value = score(anchor, other)
                if (value > peak) {
                    kind = other
                    peak = value
                }
            }
            if (!(peak >= maxOf(threshold, FLOOR))) continue
            val (x, y, width, height) = box(anchor)
            found.add(Box(Detector.LABELS[kind], peak, x - width / 2, y - height / 2, x + width / 2, y + height / 2))
        }
        return suppressed(found.sortedByDescending { it.score }.take(CANDIDATES))
    }

{% include "detector/overlap.kt" %}
