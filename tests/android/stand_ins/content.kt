package android.content

import java.io.Closeable
import java.io.File

class Context(folder: File) {
    val assets = Assets(folder)
}

class Assets(private val folder: File) {
    fun openFd(name: String) = Descriptor(File(folder, name))
}

class Descriptor(private val file: File) : Closeable {
    val startOffset = 0L
    val declaredLength = file.length()
    fun createInputStream() = file.inputStream()
    override fun close() {}
}
