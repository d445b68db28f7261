import java.nio.ByteBuffer
import squeezedet.builtin.Interpreter
private class DetectorEngine(context: Context) {
    val model: ByteBuffer = ByteBuffer.wrap(context.assets.open({{ asset | string }}).use { it.readBytes() })
    private val interpreter = Interpreter(model.array(), minOf(Runtime.getRuntime().availableProcessors(), 4))
    val input = interpreter.input

    fun run(): List<FloatArray> {
        interpreter.run()
        return interpreter.outputs
    }

    fun close() = interpreter.close()
}
