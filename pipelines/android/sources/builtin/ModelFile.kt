package squeezedet.builtin

import java.nio.ByteBuffer
import java.nio.ByteOrder

internal const val FLOAT32 = 0
internal const val INT32 = 2
internal const val UINT8 = 3
internal const val BOOL = 6
internal const val INT8 = 9
internal const val MAX_ELEMENTS = 1 shl 26

{% include "table.kt" %}

/** Quantized tensors are `bytes`, for the kernels. All others are `values`: a float holds any index exactly. */
internal class Tensor(table: Table, buffers: List<Table>) {
    val shape = table.ints(0)
    val size = shape.fold(1) { size, n ->
        require(n >= 1 && n <= MAX_ELEMENTS / size) { "a tensor has the shape $shape" }
        size * n
    }
    val type = table.byte(1)
    val quantized = type == INT8 || type == UINT8
    val scales = table.table(4).ints(2).map { Float.fromBits(it) }
    val scale get() = scales.single()
    val zero = table.table(4).ints(3, 8).firstOrNull() ?: 0
    val stored = buffers[table.int(2)].bytes(0)
    val constant = stored.capacity() > 0
    private var data: Any? = null

    init {
        require(quantized || type == FLOAT32 || type == INT32 || type == BOOL) { "a tensor has the type $type" }
        require(!constant || stored.capacity() == size * (if (quantized) 1 else 4)) { "a constant has the wrong size" }
        require(scales.all { it > 0 && it.isFinite() } && zero in -128..255) { "a scale or zero point is out of range" }
    }

    val bytes get() = storage() as ByteBuffer
    val values get() = storage() as FloatArray
    val ints get() = values.map { it.toInt() }.also { require(constant) { "a setting is not a constant" } }

    /** The distance between neighbours along each axis. */
    val strides get() = shape.indices.map { sizeFrom(it + 1) }

    fun sizeFrom(axis: Int) = shape.drop(axis).fold(1) { a, b -> a * b }

    fun share(other: Tensor) {
        require(size == other.size && type == other.type) { "the shapes do not agree" }
        data = other.storage()
    }

    private fun storage() = data ?: allocated().also { data = it }

    private fun allocated(): Any = when {
        quantized -> direct(size).also { it.duplicate().put(stored.duplicate()) }
        !constant -> FloatArray(size)
        else -> FloatArray(size) { if (type == INT32) stored.getInt(4 * it).toFloat() else stored.getFloat(4 * it) }
    }
}

internal class Operator(val name: String, val inputs: List<Tensor>, val outputs: List<Tensor>, val options: Table) {
    val x get() = inputs[0]
    val out get() = outputs[0]
}

/** The graph of a .tflite file. Fields are numbered as in LiteRT's schema.fbs. */
internal class ModelFile(file: ByteArray) {
    private val buffer = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN)

    init {
        require(file.size > 8 && buffer.getInt(4) == 0x334C4654) { "it is not a .tflite file" } // "TFL3"
    }

    private val model = Table(buffer)
    private val graph = model.tables(2).single()
    private val buffers = model.tables(4)
    private val codes = model.tables(1).map { maxOf(it.byte(0), it.int(3)) }
    val tensors = graph.tables(0).map { Tensor(it, buffers) }
    val input = tensors(graph, 1).single()
    val outputs = tensors(graph, 2)
    val operators = graph.tables(3).map {
        val code = codes[it.int(0)]
        Operator(NAMES[code] ?: "operator $code", tensors(it, 1), tensors(it, 2), it.table(4))
    }

    private fun tensors(table: Table, field: Int) = table.ints(field).filter { it != -1 }.map { tensors[it] }
}

private val NAMES = mapOf(
{% for line in operator_codes %}
    {{ line }}
{% endfor %}
)
