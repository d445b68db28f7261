/** One plane of a YUV_420_888 image. Rows may be padded, and the last one may stop at its last pixel. */
class Plane(val bytes: ByteArray, val rowStride: Int, val pixelStride: Int)

/** A camera's frame, lying as its sensor does. */
class YuvFrame(val luma: Plane, val u: Plane, val v: Plane) {
    /** Fills `argb` with the framing's window, upright and at the model's size. Luma is bilinear, as in training. */
    fun convert(framing: Framing, argb: IntArray) {
        val sideways = framing.turn % 180 != 0
        val columns = Samples(framing.columns, framing.width, sideways)
        val rows = Samples(framing.rows, framing.height, !sideways)
        val ys = luma.bytes
        val us = u.bytes
        val vs = v.bytes
        var at = 0
        for (row in rows.near.indices) for (column in columns.near.indices) {
            val near = columns.near[column]
            val far = columns.far[column]
            val first = mix(level(ys, rows.near[row] + near), level(ys, rows.near[row] + far), columns.share[column])
            val second = mix(level(ys, rows.far[row] + near), level(ys, rows.far[row] + far), columns.share[column])
            val y = mix(first, second, rows.share[row]) + 32768
            val chroma = rows.chroma[row] + columns.chroma[column]
            val cb = level(us, chroma) - 128
            val cr = level(vs, chroma) - 128
            // Cameras use JPEG's full-range BT.601. These are its factors, times 65536.
            val red = channel(y + 91881 * cr)
            val green = channel(y - 22554 * cb - 46802 * cr)
            val blue = channel(y + 116130 * cb)
            argb[at++] = (255 shl 24) or (red shl 16) or (green shl 8) or blue
        }
    }

    /** Offsets into the planes for places along one axis of the sensor. U and V always have the same strides. */
    private inner class Samples(places: FloatArray, size: Int, down: Boolean) {
        private val stride = if (down) luma.rowStride else luma.pixelStride
        private val centres = places.map { (it - 0.5f).coerceIn(0f, size - 1f) }
        val near = IntArray(places.size) { centres[it].toInt() * stride }
        val far = IntArray(places.size) { minOf(centres[it].toInt() + 1, size - 1) * stride }
        val share = IntArray(places.size) { Math.round(centres[it] % 1 * 256) }
        val chroma = IntArray(places.size) { Math.round(centres[it]) / 2 * (if (down) u.rowStride else u.pixelStride) }
    }

    private fun level(plane: ByteArray, at: Int) = plane[at].toInt() and 255

    private fun mix(a: Int, b: Int, share: Int) = a * 256 + (b - a) * share

    private fun channel(fixed: Int) = minOf(maxOf(fixed shr 16, 0), 255)
}
