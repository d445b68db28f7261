package squeezedet.builtin

import java.nio.ByteBuffer
import java.nio.ByteOrder

/** The functions of kernels.c, which finds them by this package's name. `set` is an instruction set, from 0. */
internal object Kernels {
    init {
        System.loadLibrary("squeezedet")
    }

    external fun bestSet(): Int
    external fun packedBytes(set: Int, window: ByteBuffer): Long
    external fun pack(
        set: Int, window: ByteBuffer, kernel: ByteBuffer, biases: ByteBuffer, scales: ByteBuffer, packed: ByteBuffer
    )
    external fun slide(
        set: Int, window: ByteBuffer, x: ByteBuffer, packed: ByteBuffer?, out: ByteBuffer, first: Int, end: Int
    ): Boolean
    external fun add(set: Int, sum: ByteBuffer, a: ByteBuffer, b: ByteBuffer, out: ByteBuffer, first: Int, end: Int)
    external fun copy(
        x: ByteBuffer, sources: ByteBuffer, out: ByteBuffer, targets: ByteBuffer, run: Int, first: Int, end: Int
    )
}

internal fun direct(bytes: Int): ByteBuffer = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder())

internal fun directInts(vararg values: Int): ByteBuffer = direct(4 * values.size).also { it.asIntBuffer().put(values) }
