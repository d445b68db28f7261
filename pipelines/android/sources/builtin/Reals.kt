package squeezedet.builtin

import kotlin.math.exp
import kotlin.math.floor
import kotlin.math.sqrt

/** The operators on floats, indices and truths, which turn the head's output into boxes. */
internal fun real(op: Operator): Step {
    val (x, out) = listOf(op.x, op.out)
    if (op.name in listOf("ADD", "SUB", "MUL", "DIV")) require(op.options.byte(0) == 0) { "it has an activation" }
    return when (op.name) {
        "ADD" -> pairwise(op) { a, b -> a + b }
        "SUB" -> pairwise(op) { a, b -> a - b }
        "MUL" -> pairwise(op) { a, b -> a * b }
        "DIV" -> pairwise(op) { a, b -> a / b }
        "MINIMUM" -> pairwise(op) { a, b -> if (a < b) a else b }
        "MAXIMUM" -> pairwise(op) { a, b -> if (a > b) a else b }
        "GREATER" -> pairwise(op) { a, b -> if (a > b) 1f else 0f }
        "LESS_EQUAL" -> pairwise(op) { a, b -> if (a <= b) 1f else 0f }
        "FLOOR_DIV" -> pairwise(op) { a, b -> floor(a.toDouble() / b).toFloat() }
        "FLOOR_MOD" -> pairwise(op) { a, b -> (a - floor(a.toDouble() / b) * b).toFloat() }
        "CAST" -> if (out.type == FLOAT32) each(op) { it } else each(op) { it.toInt().toFloat() }
        "EXP" -> each(op) { exp(it) }
        "RSQRT" -> each(op) { 1 / sqrt(it) }
        "LOGISTIC" -> each(op) { 1 / (1 + exp(-it)) }
        "DEQUANTIZE" -> {
            val (scale, mask) = Pair(x.scale, if (x.type == UINT8) 255 else -1)
            val bytes = x.bytes
            fill(out) { ((bytes.get(it).toInt() and mask) - x.zero) * scale }
        }
        "QUANTIZE" -> {
            val (values, bytes, gain) = Triple(x.values, out.bytes, 1 / out.scale)
            serial {
                for (i in values.indices) {
                    val whole = Math.rint((values[i] * gain).toDouble()) + out.zero
                    bytes.put(i, whole.coerceIn(-128.0, 127.0).toInt().toByte())
                }
            }
        }
        "SELECT_V2" -> {
            val (test, yes, no) = op.inputs.map { it.values }
            val (i, j, k) = op.inputs.map { broadcast(it, out) }
            fill(out) { if (test[i[it]] != 0f) yes[j[it]] else no[k[it]] }
        }
        "MEAN" -> {
            val axis = op.inputs[1].ints.single()
            val (count, run) = listOf(x.shape[axis], x.sizeFrom(axis + 1))
            val values = x.values
            fill(out) { at -> sum(count) { values[(at / run * count + it) * run + at % run] } / count }
        }
        "BATCH_MATMUL" -> {
            val (a, b) = op.inputs.map { it.values }
            val (depth, columns) = op.inputs[1].shape
            fill(out) { at ->
                val row = at / columns * depth
                val column = at % columns
                sum(depth) { a[row + it] * b[it * columns + column] }
            }
        }
        "SOFTMAX" -> serial { softmax(x.values, x.shape.last(), op.options.float(0), out.values) }
        "TOPK_V2" -> serial { top(x.values, out.values, op.outputs[1].values) }
        "NON_MAX_SUPPRESSION_V5" -> serial { suppress(op.inputs.map { it.values }, op.outputs.map { it.values }) }
        else -> throw IllegalArgumentException("this runtime does not have it")
    }
}

private inline fun fill(out: Tensor, crossinline value: (Int) -> Float): Step {
    val values = out.values
    return Step(out.size, 1 shl 13) { first, end -> for (i in first until end) values[i] = value(i) }
}

private inline fun each(op: Operator, crossinline of: (Float) -> Float): Step {
    val x = op.x.values
    return fill(op.out) { of(x[it]) }
}

private inline fun pairwise(op: Operator, crossinline of: (Float, Float) -> Float): Step {
    val (a, b) = op.inputs.map { it.values }
    val out = op.out.values
    // Row by row, so that the tables of places stay small.
    val length = op.out.shape.lastOrNull() ?: 1
    val (aRows, bRows) = op.inputs.map { x ->
        val places = broadcast(x, op.out)
        IntArray(places.size / length) { places[it * length] }
    }
    val (aStep, bStep) = op.inputs.map { if (it.shape.lastOrNull() == length) 1 else 0 }
    return Step(aRows.size, 1 + (1 shl 13) / length) { first, end ->
        for (row in first until end) {
            val i = aRows[row]
            val j = bRows[row]
            for (k in 0 until length) out[row * length + k] = of(a[i + k * aStep], b[j + k * bStep])
        }
    }
}

private inline fun sum(count: Int, term: (Int) -> Float): Float {
    var total = 0f
    for (i in 0 until count) total += term(i)
    return total
}

private fun softmax(x: FloatArray, count: Int, beta: Float, out: FloatArray) {
    for (start in x.indices step count) {
        var peak = x[start]
        for (i in start until start + count) peak = maxOf(peak, x[i])
        for (i in start until start + count) out[i] = exp((x[i] - peak) * beta)
        val share = 1 / sum(count) { out[start + it] }
        for (i in start until start + count) out[i] *= share
    }
}

/** The greatest values, falling, and the earlier of equals first. Most are turned away by the first comparison. */
private fun top(x: FloatArray, values: FloatArray, indices: FloatArray) {
    val last = values.size - 1
    for (i in x.indices) {
        if (i > last && !(x[i] > values[last])) continue
        val end = minOf(i, last)
        var low = 0
        var high = end
        while (low < high) {
            val middle = (low + high) / 2
            if (values[middle] >= x[i]) low = middle + 1 else high = middle
        }
        System.arraycopy(values, low, values, low + 1, end - low)
        System.arraycopy(indices, low, indices, low + 1, end - low)
        values[low] = x[i]
        indices[low] = i.toFloat()
    }
}
