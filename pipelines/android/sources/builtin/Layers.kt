package squeezedet.builtin

import java.nio.ByteBuffer

/** The int8 operators. The kernels check nothing, so all that they rely on is required here. */
internal class Layers(private val set: Int, private val threads: Int) {
    fun step(op: Operator): Step {
        require(op.out.type == INT8 && (op.x.type == INT8 || op.name == "QUANTIZE")) { "it is not in int8" }
        val options = op.options
        return when (op.name) {
            "CONV_2D" -> slide(op, CONVOLUTION, op.inputs[1].shape[1], op.inputs[1].shape[2], 3)
            "DEPTHWISE_CONV_2D" -> slide(op, DEPTHWISE, op.inputs[1].shape[1], op.inputs[1].shape[2], 4)
            "MAX_POOL_2D" -> slide(op, MAX_POOL, options.int(4), options.int(3), 5)
            "AVERAGE_POOL_2D" -> slide(op, AVERAGE_POOL, options.int(4), options.int(3), 5)
            "ADD" -> add(op, 1)
            "SUB" -> add(op, -1)
            "QUANTIZE" -> rescale(op, 1f)
            "LEAKY_RELU" -> rescale(op, options.float(0))
            else -> throw IllegalArgumentException("this runtime does not have it in int8")
        }
    }

    /** `activation` is the field of the options that has it. A convolution's dilations come next. */
    private fun slide(op: Operator, kind: Int, kernelHeight: Int, kernelWidth: Int, activation: Int): Step {
        val (_, height, width, channels) = op.x.shape
        val (_, outHeight, outWidth, outChannels) = op.out.shape
        val (strideY, strideX) = listOf(op.options.int(2), op.options.int(1))
        require(listOf(op.x, op.out).all { it.shape.size == 4 && it.shape[0] == 1 }) { "it has a batch" }
        require(kind == CONVOLUTION || channels == outChannels) { "it changes the number of channels" }
        require((1..2).all { op.options.int(activation + it, 1) == 1 }) { "it is dilated" }
        val top = padding(op, height, outHeight, kernelHeight, strideY)
        val left = padding(op, width, outWidth, kernelWidth, strideX)
        val (low, high) = limits(op.out, op.options.byte(activation))
        val window = directInts(
            kind, height, width, channels, outWidth, outChannels, kernelHeight, kernelWidth, strideY, strideX,
            top, left, op.x.zero, op.out.zero, low, high
        )
        // Enough rows to fill the tiles and share the padding, and few enough to fit the cache and feed all threads.
        val rows = (256 / outWidth).coerceIn(1, if (threads == 1) outHeight else maxOf(outHeight / (2 * threads), 1))
        val staged = (rows * strideY + kernelHeight + 4L) * (width + kernelWidth) * channels
        require(staged * kernelHeight <= 4L * MAX_ELEMENTS) { "it is too large" }
        val packed = if (kind == CONVOLUTION || kind == DEPTHWISE) packed(op, kind, window) else null
        val (x, out) = listOf(op.x.bytes, op.out.bytes)
        return Step(outHeight, rows) { first, end ->
            if (!Kernels.slide(set, window, x, packed, out, first, end)) throw OutOfMemoryError()
        }
    }

    /** The padding before one axis. */
    private fun padding(op: Operator, size: Int, outSize: Int, kernel: Int, stride: Int): Int {
        require(kernel in 1..MAX_WINDOW && stride in 1..MAX_WINDOW) { "its window or stride is out of range" }
        val places = if (op.options.byte(0) == SAME) size else size - kernel + 1
        require(outSize == (places + stride - 1) / stride) { "the shapes do not agree" }
        return maxOf((outSize - 1) * stride + kernel - size, 0) / 2
    }

    private fun packed(op: Operator, kind: Int, window: ByteBuffer): ByteBuffer {
        val kernel = op.inputs[1]
        val bias = op.inputs.getOrNull(2)
        val count = op.out.shape[3]
        val shape = listOf(if (kind == DEPTHWISE) 1 else count, kernel.shape[1], kernel.shape[2], op.x.shape[3])
        require(kernel.constant && kernel.type == INT8 && kernel.shape == shape) { "its kernel does not fit" }
        require(bias == null || bias.type == INT32 && bias.size == count) { "its bias does not fit" }
        val biases = IntArray(count) { bias?.stored?.getInt(4 * it) ?: 0 }
        val gains = FloatArray(count) { op.x.scale * kernel.scales[it % kernel.scales.size] / op.out.scale }
        val bytes = Kernels.packedBytes(set, window)
        require(bytes <= 4L * MAX_ELEMENTS) { "it is too large" }
        val weights = direct(kernel.size).put(kernel.stored.duplicate())
        val scales = direct(4 * count).also { it.asFloatBuffer().put(gains) }
        return direct(bytes.toInt()).also { Kernels.pack(set, window, weights, directInts(*biases), scales, it) }
    }

    private fun add(op: Operator, sign: Int): Step {
        val (a, b) = op.inputs
        require(b.type == INT8) { "it is not in int8" }
        val (aGain, bGain) = listOf(a.scale / op.out.scale, b.scale / op.out.scale)
        val shift = 20 - Math.getExponent(maxOf(aGain, bGain))
        require(shift in 1..30) { "its scales are too far apart" }
        val (low, high) = limits(op.out, op.options.byte(0))
        val gain = fixed(aGain, shift)
        return sum(op, a, b, a.zero, gain, gain, b.zero, sign * fixed(bGain, shift), shift, op.out.zero, low, high, 0)
    }

    private fun rescale(op: Operator, slope: Float): Step {
        val gain = op.x.scale / op.out.scale
        val flip = if (op.x.type == UINT8) 128 else 0
        val zero = op.x.zero - flip
        // LiteRT 2.5 keeps a QUANTIZE's gain in 15 bits, and a leaky ReLU's in 256ths.
        val shift = if (op.name == "QUANTIZE") (14 - Math.getExponent(gain)).coerceIn(1, 15) else 8
        val (above, below) = listOf(fixed(gain, shift), fixed(gain * slope, shift))
        return sum(op, op.x, op.x, zero, above, below, 0, 0, shift, op.out.zero, -128, 127, flip)
    }

    private fun sum(op: Operator, a: Tensor, b: Tensor, vararg settings: Int): Step {
        val (x, y, out) = listOf(a, b, op.out).map { spread(it, op.out) }
        val sum = directInts(*settings)
        return Step(op.out.size, 1 shl 15) { first, end -> Kernels.add(set, sum, x, y, out, first, end) }
    }

    private fun spread(x: Tensor, like: Tensor): ByteBuffer {
        if (x.size == like.size) return x.bytes
        require(x.constant) { "it broadcasts what is not a constant" }
        val places = broadcast(x, like)
        return direct(like.size).put(ByteArray(like.size) { x.stored.get(places[it]) })
    }

    private fun fixed(gain: Float, shift: Int) = Math.rint(Math.scalb(gain, shift).toDouble()).toInt()

    /** The least and greatest integer that a fused activation lets through. */
    private fun limits(out: Tensor, activation: Int) = activation(activation).map {
        Math.rint((it / out.scale + out.zero).toDouble()).coerceIn(-128.0, 127.0).toInt()
    }

    private companion object {
        const val CONVOLUTION = 0
        const val DEPTHWISE = 1
        const val MAX_POOL = 2
        const val AVERAGE_POOL = 3
        const val SAME = 0
        const val MAX_WINDOW = {{ max_window }}
    }
}

/** The range of none, ReLU or ReLU6. */
internal fun activation(code: Int) = when (code) {
    0 -> listOf(Float.NEGATIVE_INFINITY, Float.POSITIVE_INFINITY)
    1 -> listOf(0f, Float.POSITIVE_INFINITY)
    3 -> listOf(0f, 6f)
    else -> throw IllegalArgumentException("this runtime does not have its activation")
}
