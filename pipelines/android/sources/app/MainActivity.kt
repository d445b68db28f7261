import android.Manifest.permission.CAMERA
import android.app.Activity
import android.content.Intent
import android.content.pm.PackageManager
import android.graphics.Matrix
import android.graphics.SurfaceTexture
import android.net.Uri
import android.os.Bundle
import android.provider.Settings
import android.view.TextureView

/** The camera runs while this is resumed, has the permission and has a surface. A rotation does not restart it. */
class MainActivity : Activity(), TextureView.SurfaceTextureListener, CameraFeed.Listener {
    private lateinit var screen: Screen
    private lateinit var analyser: Analyser
    private var feed: CameraFeed? = null
    private var placement: Placement? = null
    private var front = false
    private var inFront = false

    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        front = state?.getBoolean("front") ?: false
        screen = Screen(this)
        setContentView(screen)
        screen.preview.surfaceTextureListener = this
        screen.flip.setOnClickListener {
            front = !front
            restart()
        }
        analyser = Analyser(
            applicationContext,
            { findings -> runOnUiThread { show(findings) } },
            { error -> runOnUiThread { screen.showNotice("The model failed: $error\nTap to retry.") { restart() } } }
        )
        if (state == null && !permitted()) requestPermissions(arrayOf(CAMERA), 0)
    }

    override fun onRequestPermissionsResult(code: Int, permissions: Array<out String>, results: IntArray) {
        if (feed == null) restart()
    }

    override fun onResume() {
        super.onResume()
        inFront = true
        restart()
    }

    override fun onPause() {
        inFront = false
        stop()
        super.onPause()
    }

    override fun onSaveInstanceState(state: Bundle) {
        super.onSaveInstanceState(state)
        state.putBoolean("front", front)
    }

    override fun onDestroy() {
        analyser.close()
        super.onDestroy()
    }

    override fun onSurfaceTextureAvailable(texture: SurfaceTexture, width: Int, height: Int) = restart()

    override fun onSurfaceTextureSizeChanged(texture: SurfaceTexture, width: Int, height: Int) {
        feed?.sensor?.let { texture.setDefaultBufferSize(it.width, it.height) } // The view has just set its own size.
        place()
    }

    // Half a turn changes neither the size nor the configuration, so each frame of the preview looks for one.
    override fun onSurfaceTextureUpdated(texture: SurfaceTexture) {
        if (framing() != placement?.framing) place()
    }

    override fun onSurfaceTextureDestroyed(texture: SurfaceTexture): Boolean {
        stop()
        return true
    }

    override fun wantsFrame() = analyser.ready

    override fun onFrame(frame: YuvFrame) {
        framing()?.let { analyser.analyse(frame, it, screen.threshold) }
    }

    override fun onCameraLost(why: String) {
        stop()
        screen.showNotice("No camera: $why.\nTap to retry.") { restart() }
    }

    private fun permitted() = checkSelfPermission(CAMERA) == PackageManager.PERMISSION_GRANTED

    private fun restart() {
        stop()
        screen.showNotice(if (permitted()) null else "This app needs the camera.\nTap to allow it.") { askAgain() }
        val texture = screen.preview.surfaceTexture
        if (!inFront || !permitted() || texture == null) return
        analyser.retry()
        feed = CameraFeed(this, texture, this)
        feed?.open(front)
        place()
    }

    private fun stop() {
        feed?.close()
        feed = null
        place()
    }

    /** Once it has been refused for good, Android shows no dialog, and only the settings can allow it. */
    private fun askAgain() {
        val settings = Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, Uri.fromParts("package", packageName, null))
        if (shouldShowRequestPermissionRationale(CAMERA)) requestPermissions(arrayOf(CAMERA), 0)
        else startActivity(settings)
    }

    private fun framing() = feed?.sensor?.let {
        Framing(it, 90 * (screen.display?.rotation ?: 0), Detector.WIDTH, Detector.HEIGHT)
    }

    private fun place() {
        placement = framing()?.let { Placement(it, screen.preview.width, screen.preview.height) }
        placement?.let { screen.preview.setTransform(Matrix().apply { setValues(it.previewMatrix()) }) }
        screen.boxes.show(placement, null)
    }

    private fun show(findings: Findings) {
        screen.boxes.show(placement, findings)
        screen.showTime(findings.milliseconds)
    }
}
