package squeezedet.builtin

import java.io.Closeable
import java.nio.ByteBuffer
import java.util.concurrent.Executors
import java.util.concurrent.atomic.AtomicInteger

/** Work on `count` items, such as rows, which threads take `share` at a time. */
internal class Step(val count: Int, val share: Int, val work: (first: Int, end: Int) -> Unit)

internal fun serial(work: () -> Unit) = Step(1, 1) { _, _ -> work() }

/**
 * Runs squeezedet's int8 files. One that is damaged, or has an operator that is not here, is an
 * IllegalArgumentException. `set` caps the instruction set, where 0 is the plainest.
 */
class Interpreter(file: ByteArray, private val threads: Int, set: Int = Int.MAX_VALUE) : Closeable {
    val instructionSet = set.coerceIn(0, Kernels.bestSet())
    private val model = checked("the model") { ModelFile(file) }
    private val steps = steps()
    private val helpers = Executors.newCachedThreadPool()

    /** The picture's RGB bytes go here. */
    val input: ByteBuffer = checked("the input") { model.input.bytes }

    /** Each run fills these anew. */
    val outputs: List<FloatArray> = checked("the outputs") { model.outputs.map { it.values } }

    private fun steps(): List<Step> {
        require(threads >= 1) { "there must be at least one thread" }
        val layers = Layers(instructionSet, threads)
        return model.operators.flatMap { op ->
            checked(op.name) {
                moving(op) ?: listOf(if (op.out.quantized && op.x.quantized) layers.step(op) else real(op))
            }
        }
    }

    fun run() {
        val frame = Frame()
        repeat(threads - 1) { helpers.execute(frame) }
        frame.run()
        frame.failure?.let { throw it }
    }

    override fun close() = helpers.shutdown()

    /** Threads take shares as they come free, so a slow core holds nobody up. Waking them for each step would. */
    private inner class Frame : Runnable {
        private val taken = Array(steps.size) { AtomicInteger() }
        private val done = Array(steps.size) { AtomicInteger() }
        @Volatile var failure: Throwable? = null

        override fun run() {
            for ((i, step) in steps.withIndex()) {
                while (true) {
                    val first = taken[i].getAndAdd(step.share)
                    if (first >= step.count) break
                    val end = minOf(first + step.share, step.count)
                    try {
                        if (failure == null) checked("the model") { step.work(first, end) }
                    } catch (error: Throwable) {
                        failure = error
                    }
                    done[i].addAndGet(step.share)
                }
                while (done[i].get() < step.count) Thread.yield()
            }
        }
    }
}

/** A damaged file shows as an index out of bounds, a wrong type or an absurd size. */
private inline fun <T> checked(what: String, action: () -> T): T = try {
    action()
} catch (error: RuntimeException) {
    throw IllegalArgumentException("Cannot run $what: ${error.message}. Is the file damaged?", error)
} catch (error: OutOfMemoryError) {
    throw IllegalArgumentException("Cannot run $what: it needs too much memory. Is the file damaged?", error)
}
