/** One object, in the pixels of the bitmap that it was found in. */
data class Box(
    val label: String, val score: Float, val left: Float, val top: Float, val right: Float, val bottom: Float
)
