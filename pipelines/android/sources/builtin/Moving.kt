package squeezedet.builtin

/** The operators that only move elements, of any type. Null for any other. */
internal fun moving(op: Operator): List<Step>? {
    val (x, out) = listOf(op.x, op.out)
    return when (op.name) {
        "RESHAPE" -> emptyList<Step>().also { out.share(x) }
        "GATHER" -> listOf(gather(x, op.inputs[1], axis(op), out))
        "CONCATENATION" -> {
            val pitch = out.sizeFrom(axis(op))
            val runs = op.inputs.map { it.sizeFrom(axis(op)) }
            require(runs.sum() == pitch && op.options.byte(1) == 0) { "the shapes do not agree" }
            op.inputs.mapIndexed { i, part ->
                val count = listOf(out.size / pitch)
                copy(part, walk(count, listOf(runs[i])), out, walk(count, listOf(pitch), runs.take(i).sum()), runs[i])
            }
        }
        "TRANSPOSE" -> {
            val sources = walk(out.shape, op.inputs[1].ints.map { x.strides[it] })
            listOf(copy(x, sources, out, IntArray(out.size) { it }, 1))
        }
        "PAD" -> { // Nothing else writes to the output, so its border is filled once.
            if (out.quantized) out.bytes.duplicate().put(ByteArray(out.size) { out.zero.toByte() })
            val start = out.strides.mapIndexed { axis, stride -> op.inputs[1].ints[2 * axis] * stride }.sum()
            val pixels = x.shape.dropLast(1)
            listOf(copy(x, walk(pixels, x.strides), out, walk(pixels, out.strides, start), x.shape.last()))
        }
        "RESIZE_NEAREST_NEIGHBOR" -> {
            val (rows, columns) = (1..2).map { nearest(x.shape[it], out.shape[it], op.options) }
            val channels = x.shape[3]
            val sources = IntArray(out.size / channels) {
                (rows[it / columns.size] * x.shape[2] + columns[it % columns.size]) * channels
            }
            listOf(copy(x, sources, out, IntArray(sources.size) { it * channels }, channels))
        }
        else -> null
    }
}

private fun axis(op: Operator) = op.options.int(0).let { if (it < 0) it + op.x.shape.size else it }

private fun nearest(size: Int, outSize: Int, options: Table): IntArray {
    val corners = options.byte(0) != 0
    val offset = if (options.byte(1) != 0) 0.5f else 0f
    val scale = if (corners && outSize > 1) (size - 1f) / (outSize - 1) else size.toFloat() / outSize
    return IntArray(outSize) { minOf(((it + offset) * scale + (if (corners) 0.5f else 0f)).toInt(), size - 1) }
}

/** Copies `run` elements from each of `sources` to its place in `targets`. */
private fun copy(x: Tensor, sources: IntArray, out: Tensor, targets: IntArray, run: Int): Step {
    require(x.type == out.type && x.scales == out.scales && x.zero == out.zero) { "it changes the type or the scale" }
    val inside = sources.all { it in 0..x.size - run } && targets.all { it in 0..out.size - run }
    require(inside && sources.size == targets.size) { "the shapes do not agree" }
    if (!x.quantized) {
        val (from, to) = listOf(x.values, out.values)
        return serial { for (i in sources.indices) System.arraycopy(from, sources[i], to, targets[i], run) }
    }
    val (from, starts, to, ends) = listOf(x.bytes, directInts(*sources), out.bytes, directInts(*targets))
    return Step(sources.size, 2048) { first, end -> Kernels.copy(from, starts, to, ends, run, first, end) }
}

private fun gather(x: Tensor, index: Tensor, axis: Int, out: Tensor): Step {
    val (pitch, run) = listOf(x.sizeFrom(axis), x.sizeFrom(axis + 1))
    require(x.type == out.type && out.size == x.size / pitch * index.size * run) { "the shapes do not agree" }
    val indices = index.values
    return serial {
        var at = 0
        for (start in 0 until x.size step pitch) for (i in indices) {
            require(i >= 0 && i < pitch / run) { "an index is out of range" }
            val from = start + i.toInt() * run
            if (x.quantized) for (j in 0 until run) out.bytes.put(at + j, x.bytes.get(from + j))
            else System.arraycopy(x.values, from, out.values, at, run)
            at += run
        }
    }
}

/** The place of each element of `shape`, in order, if a step along an axis moves it by that axis's stride. */
internal fun walk(shape: List<Int>, strides: List<Int>, start: Int = 0): IntArray =
    shape.foldIndexed(intArrayOf(start)) { axis, places, n ->
        val stride = strides[axis]
        IntArray(places.size * n) { places[it / n] + it % n * stride }
    }

/** For each element of `like`, the place in `x` that is broadcast to it. */
internal fun broadcast(x: Tensor, like: Tensor): IntArray {
    val missing = like.shape.size - x.shape.size
    require(x.shape.indices.all { x.shape[it] in listOf(1, like.shape[missing + it]) }) { "the shapes do not agree" }
    return walk(like.shape, List(missing) { 0 } + x.strides.mapIndexed { axis, n -> if (x.shape[axis] == 1) 0 else n })
}
