package squeezedet.builtin

/** NON_MAX_SUPPRESSION_V5, with no softening. */
internal fun suppress(inputs: List<FloatArray>, outputs: List<FloatArray>) {
    val (boxes, scores, _, maxIou, minScore) = inputs
    val (kept, keptScores, total) = outputs
    outputs.forEach { it.fill(0f) }
    val queue = Heap(scores)
    for (i in scores.indices) if (scores[i] > minScore[0]) queue.push(i)
    var count = 0
    while (count < kept.size && queue.size > 0) {
        val i = queue.pop()
        var rival = count - 1
        while (rival >= 0 && !(iou(boxes, 4 * i, 4 * kept[rival].toInt()) >= maxIou[0])) rival--
        if (rival >= 0) continue
        kept[count] = i.toFloat()
        keptScores[count++] = scores[i]
        queue.push(i) // As LiteRT does, which stirs the heap. The box then suppresses itself.
    }
    total[0] = count.toFloat()
}

/** int8 scores often tie. LiteRT takes ties in the order of C++'s priority_queue, so this moves as that does. */
private class Heap(private val scores: FloatArray) {
    private val items = IntArray(scores.size)
    var size = 0

    fun push(item: Int) = raise(size++, item)

    fun pop(): Int {
        val best = items[0]
        size--
        var hole = 0
        while (2 * hole + 1 < size) {
            var child = 2 * hole + 1
            if (child + 1 < size && scores[items[child + 1]] >= scores[items[child]]) child++
            items[hole] = items[child]
            hole = child
        }
        raise(hole, items[size])
        return best
    }

    private fun raise(from: Int, item: Int) {
        var hole = from
        while (hole > 0 && scores[items[(hole - 1) / 2]] < scores[item]) {
            items[hole] = items[(hole - 1) / 2]
            hole = (hole - 1) / 2
        }
        items[hole] = item
    }
}

private fun iou(edges: FloatArray, a: Int, b: Int): Float {
    val high = minOf(edges[a + 2], edges[b + 2]) - maxOf(edges[a], edges[b])
    val wide = minOf(edges[a + 3], edges[b + 3]) - maxOf(edges[a + 1], edges[b + 1])
    if (high <= 0 || wide <= 0) return 0f
    return high * wide / (area(edges, a) + area(edges, b) - high * wide)
}

private fun area(edges: FloatArray, at: Int) = (edges[at + 2] - edges[at]) * (edges[at + 3] - edges[at + 1])
