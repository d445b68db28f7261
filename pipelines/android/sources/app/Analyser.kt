import android.content.Context
import java.io.Closeable
import java.util.concurrent.Executors

/** One frame's boxes, in the model's pixels, and the time from its conversion to them. */
class Findings(val framing: Framing, val boxes: List<Box>, val milliseconds: Long)

/** Keeps the detector on a thread of its own, from which it calls `found` and `failed`. */
class Analyser(
    context: Context, private val found: (Findings) -> Unit, private val failed: (Throwable) -> Unit
) : Closeable {
    private val worker = Executors.newSingleThreadExecutor()
    private val detector = lazy { Detector(context) }
    private val argb = IntArray(Detector.WIDTH * Detector.HEIGHT)
    @Volatile private var busy = false
    @Volatile private var broken = false

    /** Frames that come while this is false are to be dropped. After a failure it stays so until `retry`. */
    val ready get() = !busy && !broken

    fun retry() {
        broken = false
    }

    fun analyse(frame: YuvFrame, framing: Framing, threshold: Float) {
        busy = true
        worker.execute {
            try {
                detector.value.threshold = threshold
                val start = System.nanoTime()
                frame.convert(framing, argb)
                val boxes = detector.value.detect(argb)
                found(Findings(framing, boxes, (System.nanoTime() - start) / 1_000_000))
            } catch (error: Throwable) {
                broken = true
                failed(error)
            }
            busy = false
        }
    }

    override fun close() {
        worker.execute { if (detector.isInitialized()) detector.value.close() }
        worker.shutdown()
    }
}
