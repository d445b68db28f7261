import android.content.Context
import android.graphics.Color
import android.view.Gravity
import android.view.TextureView
import android.view.View
import android.widget.Button
import android.widget.FrameLayout
import android.widget.LinearLayout
import android.widget.SeekBar
import android.widget.TextView

/** The views: the preview and its boxes above a bar of controls. */
class Screen(context: Context) : LinearLayout(context) {
    val preview = TextureView(context).apply { isOpaque = false } // The frame does not fill it.
    val boxes = Overlay(context)
    val flip = Button(context).apply { text = "Flip" }
    private val notice = Button(context).apply { setAllCaps(false); visibility = View.GONE }
    private val status = TextView(context).apply { setTextColor(Color.WHITE); minEms = 7; gravity = Gravity.CENTER }

    // With an id, its position is saved with the activity.
    private val slider = SeekBar(context).apply {
        id = android.R.id.progress
        contentDescription = "Least score"
        max = STEPS
        progress = Math.round(Detector.THRESHOLD * STEPS)
    }
    val threshold get() = slider.progress.toFloat() / STEPS

    init {
        orientation = VERTICAL
        fitsSystemWindows = true // From Android 15 an app lies under the system's bars.
        keepScreenOn = true
        setBackgroundColor(Color.BLACK)
        val (whole, own) = listOf(FrameLayout.LayoutParams.MATCH_PARENT, FrameLayout.LayoutParams.WRAP_CONTENT)
        val picture = FrameLayout(context)
        picture.addView(preview, whole, whole)
        picture.addView(boxes, whole, whole)
        picture.addView(notice, FrameLayout.LayoutParams(own, own, Gravity.CENTER))
        val bar = LinearLayout(context)
        bar.setGravity(Gravity.CENTER_VERTICAL)
        bar.addView(status)
        bar.addView(slider, LinearLayout.LayoutParams(0, own, 1f))
        bar.addView(flip)
        addView(picture, LinearLayout.LayoutParams(whole, 0, 1f))
        addView(bar, whole, own)
    }

    fun showTime(milliseconds: Long) {
        status.text = "$milliseconds ms a frame\nfrom ${Math.round(threshold * 100)}%"
    }

    /** A message to tap, or with null, none. */
    fun showNotice(message: String?, tapped: () -> Unit = {}) {
        notice.text = message
        notice.visibility = if (message == null) View.GONE else View.VISIBLE
        notice.setOnClickListener { tapped() }
    }

    private companion object {
        const val STEPS = 1000
    }
}
