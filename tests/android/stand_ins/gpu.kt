package org.tensorflow.lite.gpu

import java.io.Closeable

class CompatibilityList : Closeable {
    val isDelegateSupportedOnThisDevice = true
    override fun close() {}
}

class GpuDelegate : Closeable {
    override fun close() {}
}
