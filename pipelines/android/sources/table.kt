/** A flatbuffer table, by default the root, whose fields go by number. At 0 it is one with every field missing. */
internal class Table(private val file: ByteBuffer, private val at: Int = file.getInt(0)) {
    private fun place(field: Int): Int {
        if (at == 0) return 0
        val fields = at - file.getInt(at)
        val offset = if (4 + 2 * field < file.getShort(fields)) file.getShort(fields + 4 + 2 * field).toInt() else 0
        return if (offset == 0) 0 else at + offset
    }

    private fun follow(place: Int) = if (place == 0) 0 else place + file.getInt(place)

    /** Where each item of a vector is. */
    private fun items(field: Int, bytes: Int): IntProgression {
        val start = follow(place(field))
        val count = if (start == 0) 0 else file.getInt(start)
        require(count >= 0 && count <= (file.capacity() - start - 4) / bytes) { "a list runs past the file's end" }
        return start + 4 until start + 4 + count * bytes step bytes
    }

    fun byte(field: Int) = place(field).let { if (it == 0) 0 else file.get(it).toInt() }
    fun int(field: Int, default: Int = 0) = place(field).let { if (it == 0) default else file.getInt(it) }
    fun float(field: Int) = Float.fromBits(int(field))
    fun table(field: Int) = Table(file, follow(place(field)))
    fun tables(field: Int) = items(field, 4).map { Table(file, follow(it)) }

    /** Of a vector of longs, with `bytes` = 8, the low halves. */
    fun ints(field: Int, bytes: Int = 4) = items(field, bytes).map { file.getInt(it) }

    fun bytes(field: Int): ByteBuffer {
        val range = items(field, 1)
        val part = file.duplicate()
        part.limit(range.last + 1).position(range.first)
        return part.slice().order(ByteOrder.LITTLE_ENDIAN)
    }
}
