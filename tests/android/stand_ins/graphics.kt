package android.graphics

/** It does not resize: `scaled` is the picture at the model's input size, as ARGB. */
class Bitmap(val width: Int, val height: Int, private val scaled: IntArray) {
    fun getPixels(into: IntArray, offset: Int, stride: Int, x: Int, y: Int, width: Int, height: Int) {
        check(offset == 0 && x == 0 && y == 0 && stride == this.width && width * height == scaled.size)
        scaled.copyInto(into)
    }

    companion object {
        fun createScaledBitmap(from: Bitmap, width: Int, height: Int, bilinear: Boolean): Bitmap {
            check(bilinear)
            return Bitmap(width, height, from.scaled)
        }
    }
}
