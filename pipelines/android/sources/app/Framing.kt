/** A camera's frames: their size, and the degrees clockwise that stand them up in the phone's natural position. */
data class Sensor(val width: Int, val height: Int, val degrees: Int, val front: Boolean)

/**
 * How a frame is turned upright and cropped for the model. A model has learnt objects at the shape of its input, so
 * it is shown the largest window of that shape in the frame's middle, and nothing is stretched.
 */
data class Framing(val sensor: Sensor, val displayDegrees: Int, val inputWidth: Int, val inputHeight: Int) {
    /** Degrees clockwise, from the sensor to upright. */
    val turn = (sensor.degrees + (if (sensor.front) displayDegrees else 360 - displayDegrees)) % 360

    /** Of the upright frame. */
    val width = if (turn % 180 == 0) sensor.width else sensor.height
    val height = if (turn % 180 == 0) sensor.height else sensor.width

    /** The frame's pixels to one of the model's. */
    val zoom = minOf(width.toFloat() / inputWidth, height.toFloat() / inputHeight)

    /** Where the model's columns and rows lie, along whichever axis of the sensor each follows. */
    val columns get() = places(inputWidth, width, turn == 90 || turn == 180)
    val rows get() = places(inputHeight, height, turn == 180 || turn == 270)

    private fun places(count: Int, size: Int, reversed: Boolean) =
        FloatArray(count) { size / 2f + (it + 0.5f - count / 2f) * (if (reversed) -zoom else zoom) }
}

/** The whole upright frame in the middle of a view, mirrored for a front camera as its preview is. */
class Placement(val framing: Framing, private val viewWidth: Int, private val viewHeight: Int) {
    private val scale = minOf(viewWidth.toFloat() / framing.width, viewHeight.toFloat() / framing.height)

    /** What the model sees. */
    val window get() = inView(Box("", 0f, 0f, 0f, framing.inputWidth.toFloat(), framing.inputHeight.toFloat()))

    /** From the model's pixels to the view's. */
    fun inView(box: Box): Box {
        val mirror = if (framing.sensor.front) -1 else 1
        val (a, b) = listOf(box.left, box.right).map {
            viewWidth / 2f + (it - framing.inputWidth / 2f) * framing.zoom * scale * mirror
        }
        val (top, bottom) = listOf(box.top, box.bottom).map {
            viewHeight / 2f + (it - framing.inputHeight / 2f) * framing.zoom * scale
        }
        return Box(box.label, box.score, minOf(a, b), top, maxOf(a, b), bottom)
    }

    /**
     * The nine values of a TextureView's transform. By itself that view mirrors a front camera, turns the frame for the
     * phone's natural position, and stretches it to fill. This undoes the stretch and the display's rotation.
     */
    fun previewMatrix(): FloatArray {
        val natural = framing.displayDegrees % 180 == 0
        val x = (if (natural) framing.width else framing.height) * scale / viewWidth
        val y = (if (natural) framing.height else framing.width) * scale / viewHeight
        val cos = listOf(1, 0, -1, 0)[framing.displayDegrees / 90]
        val sin = listOf(0, -1, 0, 1)[framing.displayDegrees / 90]
        val (middleX, middleY) = listOf(viewWidth / 2f, viewHeight / 2f)
        return floatArrayOf(
            cos * x, -sin * y, middleX - cos * x * middleX + sin * y * middleY,
            sin * x, cos * y, middleY - sin * x * middleX - cos * y * middleY,
            0f, 0f, 1f
        )
    }
}

/**
 * Of a camera's sizes, as width and height, the smallest of at least 720p that covers the model's input, or else the
 * largest. Two streams at once are promised only up to the screen's size, and up to 1080p.
 */
fun frameSize(sizes: List<Pair<Int, Int>>, screen: Pair<Int, Int>, input: Pair<Int, Int>): Pair<Int, Int> {
    val rising = sizes.sortedBy { (width, height) -> width * height }
    val promised = rising.filter { (width, height) ->
        width <= minOf(maxOf(screen.first, screen.second), 1920) && height <= minOf(screen.first, screen.second, 1080)
    }
    val enough = promised.firstOrNull { (width, height) ->
        width >= maxOf(input.first, input.second, 960) && height >= maxOf(minOf(input.first, input.second), 720)
    }
    return enough ?: promised.lastOrNull() ?: rising.first()
}
