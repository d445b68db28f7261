/** One object, in the pixels of the picture that it was found in. */
data class Box(
    val label: String, val score: Float, val left: Float, val top: Float, val right: Float, val bottom: Float
)

/** A gallery's pictures are often hardware bitmaps, whose pixels cannot be read. */
private fun readable(bitmap: Bitmap): Bitmap =
    if (bitmap.config == Bitmap.Config.ARGB_8888) bitmap else checkNotNull(bitmap.copy(Bitmap.Config.ARGB_8888, false))
