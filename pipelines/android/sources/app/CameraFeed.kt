import android.app.Activity
import android.content.Context
import android.graphics.ImageFormat
import android.graphics.Point
import android.graphics.SurfaceTexture
import android.hardware.camera2.CameraCaptureSession
import android.hardware.camera2.CameraCharacteristics
import android.hardware.camera2.CameraDevice
import android.hardware.camera2.CameraManager
import android.hardware.camera2.CameraMetadata.LENS_FACING_FRONT
import android.media.Image
import android.media.ImageReader
import android.view.Surface
import java.io.Closeable

/** One camera, from opening to closing. All of it, callbacks included, is on the main thread. */
@Suppress("DEPRECATION") // What replaces getRealSize and this createCaptureSession is newer than Android 7.
class CameraFeed(
    private val activity: Activity, private val texture: SurfaceTexture, private val listener: Listener
) : Closeable {
    interface Listener {
        fun wantsFrame(): Boolean
        fun onFrame(frame: YuvFrame)
        fun onCameraLost(why: String)
    }

    private val manager = activity.getSystemService(Context.CAMERA_SERVICE) as CameraManager
    private var closed = false
    private var device: CameraDevice? = null
    private var session: CameraCaptureSession? = null
    private var reader: ImageReader? = null
    private var preview: Surface? = null
    var sensor: Sensor? = null
        private set

    /** The first camera that faces that way, or else the first of all. */
    fun open(front: Boolean) = guarded {
        val ids = manager.cameraIdList
        val id = ids.firstOrNull { facesFront(it) == front } ?: ids.firstOrNull() ?: error("there is no camera")
        val chosen = describe(id)
        sensor = chosen
        manager.openCamera(id, object : CameraDevice.StateCallback() {
            override fun onOpened(camera: CameraDevice) {
                device = camera
                if (closed) camera.close() else guarded { stream(camera, chosen) }
            }

            override fun onDisconnected(camera: CameraDevice) {
                camera.close()
                lose("another app took it")
            }

            override fun onError(camera: CameraDevice, error: Int) {
                camera.close()
                lose("error $error")
            }
        }, null)
    }

    override fun close() {
        if (closed) return
        closed = true
        device?.close() // It closes its session too.
        reader?.close()
        preview?.release()
    }

    private fun facesFront(id: String) =
        manager.getCameraCharacteristics(id).get(CameraCharacteristics.LENS_FACING) == LENS_FACING_FRONT

    private fun describe(id: String): Sensor {
        val about = manager.getCameraCharacteristics(id)
        val streams = checkNotNull(about.get(CameraCharacteristics.SCALER_STREAM_CONFIGURATION_MAP))
        val shown = checkNotNull(streams.getOutputSizes(SurfaceTexture::class.java))
        val sizes = checkNotNull(streams.getOutputSizes(ImageFormat.YUV_420_888)).filter { it in shown }
        val screen = Point().also { activity.windowManager.defaultDisplay.getRealSize(it) }
        val (width, height) =
            frameSize(sizes.map { it.width to it.height }, screen.x to screen.y, Detector.WIDTH to Detector.HEIGHT)
        return Sensor(width, height, about.get(CameraCharacteristics.SENSOR_ORIENTATION) ?: 0, facesFront(id))
    }

    /** Both streams are of one size, so that they show the same part of the scene. */
    private fun stream(camera: CameraDevice, chosen: Sensor) {
        texture.setDefaultBufferSize(chosen.width, chosen.height)
        val shown = Surface(texture).also { preview = it }
        val frames = ImageReader.newInstance(chosen.width, chosen.height, ImageFormat.YUV_420_888, 2)
        reader = frames
        // Each image is given back at once, wanted or not: a full reader would stall the preview.
        frames.setOnImageAvailableListener({
            guarded { frames.acquireLatestImage()?.use { if (listener.wantsFrame()) listener.onFrame(copyOf(it)) } }
        }, null)
        val request = camera.createCaptureRequest(CameraDevice.TEMPLATE_PREVIEW)
        request.addTarget(shown)
        request.addTarget(frames.surface)
        camera.createCaptureSession(listOf(shown, frames.surface), object : CameraCaptureSession.StateCallback() {
            override fun onConfigured(configured: CameraCaptureSession) = guarded {
                session = configured
                configured.setRepeatingRequest(request.build(), null, null)
            }

            override fun onConfigureFailed(failed: CameraCaptureSession) = lose("it refused these streams")
        }, null)
    }

    private fun copyOf(image: Image): YuvFrame {
        val (luma, u, v) = image.planes.map { plane ->
            val buffer = plane.buffer
            Plane(ByteArray(buffer.remaining()).also { buffer.get(it) }, plane.rowStride, plane.pixelStride)
        }
        return YuvFrame(luma, u, v)
    }

    private inline fun <T> Image.use(action: (Image) -> T) = try {
        action(this)
    } finally {
        close()
    }

    /** A camera can go at any moment, and then each call throws. Callbacks can also come after `close`. */
    private fun guarded(action: () -> Unit) {
        try {
            if (!closed) action()
        } catch (error: Exception) {
            lose(error.message ?: error.toString())
        }
    }

    private fun lose(why: String) {
        if (closed) return
        close()
        listener.onCameraLost(why)
    }
}
